"""A new table beside a version's training rows: what has drifted, and what would mislead it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray, from_arrays, to_arrays
from app.engine.estimators.sampling import sample_rows
from app.infra.messages.message import Message
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.predictors.quality.footing import MIN_ROWS, Footing
from app.predictors.quality.reference import ReferenceData
from app.predictors.quality.report import ReportPart

# The customary line for a stability index worth a look. Small tables cross it by luck, so the
# difference must also be significant.
DRIFT_INDEX = 0.1
DRIFT_CHANCE = 0.01
MAX_PROBED_ROWS = 200
# A mean change in the answers that matters: of a probability, or as a share of the held-out RMSE.
PROBABILITY_CHANGE, VALUE_CHANGE = 0.02, 0.15


class Drift(ReportPart):
    column: str
    index: float = Field(description="Population stability index against the training rows.")
    p_value: float
    drifted: bool
    other_footing: bool = Field(description="It is still counting, all zero or on another scale.")
    misleads: bool = Field(description="That changes the predictions, so a batch is refused.")


@dataclass(frozen=True)
class Comparison:
    drift: list[Drift]
    # Says which columns on another footing change the predictions, and what to do.
    objection: Message | None
    notices: list[Message]


@dataclass(frozen=True)
class TrainingRows:
    """What an artifact remembers of them. Serving needs none of it."""

    reference: ReferenceData
    footing: Footing
    person_column: str | None  # the ids behind `reference.people`
    time_column: str | None

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Self:
        return cls(
            from_arrays(ReferenceData, "history", artifact.arrays),
            from_arrays(Footing, "footing", artifact.arrays),
            artifact.manifest["person_column"],
            artifact.manifest["time_column"],
        )

    def added_to(self, artifact: Artifact) -> Artifact:
        columns = {"person_column": self.person_column, "time_column": self.time_column}
        arrays = to_arrays(self.reference, "history") | to_arrays(self.footing, "footing")
        return replace(
            artifact,
            manifest={**artifact.manifest, **columns},
            arrays={**artifact.arrays, **arrays},
        )

    def compare(
        self, predictor: Predictor, codes: FloatArray, actual: FloatArray | None = None
    ) -> Comparison:
        """For new rows' codes (m, f) and, if they are known, their true values."""
        names = [feature.name for feature in predictor.features]
        differences = self._differences(predictor, codes)
        misleading = self._misleading(predictor, codes, list(differences))
        tests = self.reference.drift(codes, actual)
        drift = [
            Drift(
                column=name,
                index=index,
                p_value=p_value,
                drifted=index > DRIFT_INDEX and p_value < DRIFT_CHANCE / len(tests),
                other_footing=j in differences,
                misleads=j in misleading,
            )
            for j, (name, (index, p_value)) in enumerate(
                zip([*names, predictor.target.name], tests, strict=False)
            )
        ]
        objection, notices = None, []
        if misleading:
            reasons = [
                Message("list.column_reason", column=names[j], reason=differences[j])
                for j in misleading
            ]
            columns = [names[j] for j in misleading]
            objection = Message("unlike_training", columns=columns, reasons=reasons[:8])
            notices.append(Message("unlike_training.scored", reasons=reasons[:8]))
        if harmless := [names[j] for j in differences if j not in misleading]:
            notices.append(Message("other_footing.harmless", columns=harmless))
        return Comparison(drift, objection, notices)

    def _differences(self, predictor: Predictor, codes: FloatArray) -> dict[int, Message]:
        features = predictor.features
        footing = self.footing
        if np.isnan(footing.loadings).any():
            footing = replace(footing, loadings=self._implied_loadings(predictor))
        found = footing.differences(features, predictor.without_missing_codes(codes))
        # Where training had blanks, the model took them to mean something, such as work not done.
        filled = np.sum(~np.isnan(codes), axis=0)
        expected = self.footing.filled * len(codes)
        unmarked = (
            (filled < expected / 4) & (expected >= 2 * MIN_ROWS) & (self.footing.filled > 0.5)
        )
        for j in np.flatnonzero(unmarked).tolist():
            if features[j].is_ranked and j not in predictor.imputer.columns:
                found[j] = Message("other_footing.blank", filled=filled[j], rows=len(codes))
        # Time itself always moves on.
        return {j: found[j] for j in sorted(found) if features[j].name != self.time_column}

    def _implied_loadings(self, predictor: Predictor) -> FloatArray:
        """The features' correlations with the model's answers, on rows drawn like its own."""
        joint, rng = predictor.imputer, np.random.default_rng(0)
        scores = rng.normal(size=(5 * MAX_PROBED_ROWS, len(predictor.features)))
        root = np.linalg.cholesky(np.linalg.inv(joint.precision))
        scores[:, joint.columns] = scores[:, joint.columns] @ root.T
        codes = np.clip(self.footing.means + self.footing.spreads * scores, *predictor.bounds)
        codes = np.where([bool(each.levels) for each in predictor.features], codes.round(), codes)
        return Footing.of(codes, predictor.score(codes).outputs).loadings

    def _misleading(self, predictor: Predictor, codes: FloatArray, odd: list[int]) -> list[int]:
        """Those of the `odd` features whose footing changes the answers, alone or together."""
        if not odd:
            return []
        codes = codes[sample_rows(len(codes), MAX_PROBED_ROWS, np.random.default_rng(0))]
        served = predictor.score(codes).outputs
        limit = PROBABILITY_CHANGE
        if not predictor.target.classes:
            limit = VALUE_CHANGE * np.sqrt(np.mean(predictor.errors**2))

        def matters(columns: list[int]) -> bool:
            restored = codes.copy()
            for j in columns:
                column = self.footing.restored(j, codes[:, j])
                restored[:, j] = np.clip(column, *predictor.features[j].bounds)
            change = np.abs(predictor.score(restored).outputs - served)
            return bool(change.max(axis=1).mean() > limit)

        return [j for j in odd if matters([j])] or (odd if matters(odd) else [])
