"""The stored form of a model: a zip of `manifest.json` and `.npy` arrays. Never a pickle."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from app.engine.arrays import NamedArrays
from app.infra.errors import UnavailableError

FORMAT = 2
MANIFEST = "manifest.json"

ArtifactKind = Literal["predictor", "forecast"]


@dataclass(frozen=True)
class Artifact:
    kind: ArtifactKind
    manifest: Mapping[str, Any]
    arrays: NamedArrays

    def to_bytes(self) -> bytes:
        """The same artifact always gives the same bytes."""
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self.arrays)
        manifest = {"format": FORMAT, "kind": self.kind, **self.manifest}
        with zipfile.ZipFile(buffer, "a") as archive:
            text = json.dumps(manifest, ensure_ascii=False, allow_nan=False)
            archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Artifact":
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            manifest = json.loads(archive[MANIFEST])
            if (stored := manifest.pop("format")) > FORMAT:
                raise UnavailableError("artifact_too_new", stored=stored, readable=FORMAT)
            arrays = {name: archive[name] for name in archive.files if name != MANIFEST}
        kind = manifest.pop("kind")
        if stored == 1 and kind == "predictor":
            manifest |= {"person_column": manifest["id_column"], "time_column": None}
            arrays |= _footing_of_format_1(manifest["features"], arrays)
        return cls(kind, manifest, arrays)


def _footing_of_format_1(features: Sequence[Mapping[str, Any]], arrays: NamedArrays) -> NamedArrays:
    """Format 1 kept a histogram of each feature, and the spreads of those without blanks."""
    edges, tallies = arrays["history.edges"][:-1], arrays["history.counts"][:-1]
    weights, counts = tallies[:, :-1], tallies[:, :-1].sum(axis=1)
    lows = [each.get("min", 0) for each in features]
    highs = [each.get("max", len(each.get("levels", ())) - 1) for each in features]
    centres = (np.column_stack([lows, edges]) + np.column_stack([edges, highs])) / 2
    rough = (weights * centres).sum(axis=1) / counts
    spreads = np.sqrt((weights * (centres - rough[:, None]) ** 2).sum(axis=1) / counts)
    means = np.array([each.get("mean", mean) for each, mean in zip(features, rough, strict=True)])
    complete = arrays["stand_ins.columns"]
    means[complete], spreads[complete] = arrays["stand_ins.means"], arrays["stand_ins.spreads"]
    return {
        "footing.counts": counts,
        "footing.filled": counts / tallies.sum(axis=1),
        "footing.means": means,
        "footing.spreads": np.where(spreads > 0, spreads, 1),
        "footing.loadings": np.full(len(features), np.nan),
    }
