"""The stored form of a model: a zip of `manifest.json` and `.npy` arrays. Never a pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from app.engine.arrays import NamedArrays
from app.infra.errors import UnavailableError

FORMAT = 1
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
        return cls(manifest.pop("kind"), manifest, arrays)
