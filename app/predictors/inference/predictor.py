"""A stored model, ready to answer. JSON rows, tables and tensors all come through `score`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray, from_arrays, to_arrays
from app.engine.ensemble import Ensemble
from app.engine.explanations import fixed_orders, shapley_values
from app.engine.missing.conditional_means import ConditionalMeanImputer
from app.engine.missing.gaps import GapCosts
from app.engine.uncertainty.intervals import conformal_radius
from app.infra.abandonment import stop_if_abandoned
from app.infra.messages.fields import as_notice
from app.predictors.artifact import Artifact
from app.predictors.inference.prediction import Explanation, Prediction
from app.predictors.inference.warnings import (
    NO_SKILL,
    Caution,
    cell_cautions,
    gap_cautions,
    no_interval,
)
from app.predictors.inputs.encoder import Encoder
from app.predictors.inputs.features import UNSEEN, Feature
from app.predictors.inputs.rows import Row, RowReader
from app.predictors.inputs.target import Target, Task
from app.tables.missing_codes import are_missing_codes

DEFAULT_COVERAGE = 0.9


class Scores(NamedTuple):
    """The answers for m rows."""

    outputs: FloatArray  # (m, 1) values or (m, k) probabilities
    intervals: FloatArray | None  # (m, 2) low and high, NaN where there is none; None for classes
    cautions: list[Caution]


class Reasons(NamedTuple):
    """For each of m rows, its base plus its contributions is its explained output."""

    outputs: IntArray  # (m,) the class explained; 0 for values
    bases: FloatArray  # (m,)
    contributions: FloatArray  # (m, f)


@dataclass(frozen=True)
class Predictor:
    features: Sequence[Feature]
    target: Target
    id_column: str | None
    beats_baseline: bool
    encoder: Encoder
    ensemble: Ensemble
    typical: FloatArray  # (f,) the codes of a made-up row: means and commonest levels
    errors: FloatArray  # ascending absolute errors of the held-out rows; empty for classes
    gaps: GapCosts
    imputer: ConditionalMeanImputer

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Self:
        manifest, arrays = artifact.manifest, artifact.arrays
        return cls(
            features=[Feature.model_validate(each) for each in manifest["features"]],
            target=Target.model_validate(manifest["target"]),
            id_column=manifest["id_column"],
            beats_baseline=manifest["beats_baseline"],
            encoder=Encoder(arrays["encoder.sources"], arrays["encoder.levels"]),
            ensemble=Ensemble.from_parts(manifest, arrays),
            typical=arrays["typical"],
            errors=arrays["errors"],
            gaps=from_arrays(GapCosts, "gaps", arrays),
            imputer=from_arrays(ConditionalMeanImputer, "stand_ins", arrays),
        )

    def to_artifact(self) -> Artifact:
        manifest, arrays = self.ensemble.to_parts()
        manifest |= {
            "features": [f.model_dump(mode="json", exclude_defaults=True) for f in self.features],
            "target": self.target.model_dump(mode="json"),
            "id_column": self.id_column,
            "beats_baseline": self.beats_baseline,
        }
        arrays |= {
            "encoder.sources": self.encoder.sources,
            "encoder.levels": self.encoder.levels,
            "typical": self.typical,
            "errors": self.errors,
            **to_arrays(self.gaps, "gaps"),
            **to_arrays(self.imputer, "stand_ins"),
        }
        return Artifact("predictor", manifest, arrays)

    @property
    def task(self) -> Task:
        return "classification" if self.target.classes else "regression"

    @property
    def cost(self) -> int:
        """Rough multiply-adds for one row."""
        return self.ensemble.cost

    @property
    def explain_cost(self) -> int:
        """Rough multiply-adds for one row with its explanation."""
        return self.cost * self._orders.size

    @cached_property
    def reader(self) -> RowReader:
        return RowReader(self.features, self.id_column)

    @cached_property
    def leaned_on(self) -> BoolArray:
        """(f,) the features whose absence alone makes a prediction less certain."""
        each = np.eye(len(self.features), dtype=np.bool_)
        return self.gaps.steps(self.imputer.doubts(each)) > 0

    def predict_rows(
        self, rows: Sequence[Row], *, coverage: float = DEFAULT_COVERAGE, explain: bool = False
    ) -> list[Prediction]:
        """Raises InvalidInputError naming the row and column of a cell that can't be read."""
        if not rows:
            return []
        codes, ids = self.reader.read(rows), self.reader.ids(rows)
        scores = self.score(codes, coverage)
        entries = self._entries(scores)
        for indices, warning in scores.cautions:
            notice = as_notice(warning)
            for index in indices.tolist():
                entries[index].setdefault("warnings", []).append(notice)
        if explain:
            for entry, explanation in zip(entries, self._explanations(codes, scores), strict=True):
                entry["explanation"] = explanation
        if ids is None:
            return entries
        pairs = zip(ids, entries, strict=True)
        return [entry if label is None else {"id": label, **entry} for label, entry in pairs]

    def score(self, codes: FloatArray, coverage: float = DEFAULT_COVERAGE) -> Scores:
        """Answer for codes (m, f), with intervals that hold the share `coverage` of truths."""
        low, high = self.bounds
        usual = (codes >= low) & (codes <= high)
        cautions = [] if self.beats_baseline else [(np.arange(len(codes)), NO_SKILL)]
        steps = None
        if np.count_nonzero(usual) == usual.size:
            outputs = self.target.clip(self.ensemble.predict(self.encoder.expand(codes)))
        else:
            codes = self.without_missing_codes(codes)
            outputs, missing, steps = self._answer(codes)
            cautions += cell_cautions(self.features, codes, ~usual)
            if steps is not None:
                classes = bool(self.target.classes)
                leaned_on = missing & self.leaned_on
                cautions += gap_cautions(self.features, leaned_on, steps > 0, classes=classes)
        if self.target.classes:
            return Scores(outputs, None, cautions)
        radius = conformal_radius(self.errors, coverage)
        if steps is None and radius >= 0:
            intervals = np.concatenate((outputs - radius, outputs + radius), axis=1)
            return Scores(outputs, self.target.clip(intervals), cautions)

        wider = [conformal_radius(errors, coverage) for errors in self.gaps.errors]
        by_step = np.maximum(radius, [radius, *wider[1:]])
        radii = np.full(len(codes), radius) if steps is None else by_step[steps]
        if np.isnan(radii).any():
            evidence = self.gaps.errors.shape[1] if radius >= 0 else len(self.errors)
            cautions.append((np.flatnonzero(np.isnan(radii)), no_interval(coverage, evidence)))
        return Scores(outputs, self.target.clip(outputs + radii[:, None] * (-1, 1)), cautions)

    def without_missing_codes(self, codes: FloatArray) -> FloatArray:
        """With NaN for numbers such as 999 that lie far from all that training saw."""
        low, high = self.bounds
        if not np.count_nonzero((codes < low) | (codes > high)):
            return codes
        numeric = np.array([feature.is_numeric for feature in self.features])
        return np.where(are_missing_codes(codes, low, high) & numeric, np.nan, codes)

    def explain(self, codes: FloatArray, scores: Scores) -> Reasons:
        """Shapley values of the value, or of the positive class's or the answer's probability."""
        outputs = self.target.decide(scores.outputs)
        if self.target.positive is not None:
            outputs[:] = self.target.positive

        def predict(mixed: FloatArray) -> FloatArray:
            stop_if_abandoned()
            return self._answer(mixed)[0]

        bases, contributions = shapley_values(
            predict,
            self.without_missing_codes(codes),
            self.typical,
            scores.outputs,
            outputs,
            self._orders,
        )
        return Reasons(outputs, bases, contributions)

    @cached_property
    def bounds(self) -> tuple[FloatArray, FloatArray]:
        """The least and the greatest codes (1, f) that training saw."""
        low, high = np.array([feature.bounds for feature in self.features], dtype=np.float64).T
        return low[None].copy(), high[None].copy()

    @cached_property
    def _unseen_codes(self) -> FloatArray:
        """(f,) NaN, which nothing equals, for features without levels."""
        return np.array([UNSEEN if feature.levels else np.nan for feature in self.features])

    @cached_property
    def _orders(self) -> IntArray:
        return fixed_orders(len(self.features))

    def _answer(self, codes: FloatArray) -> tuple[FloatArray, BoolArray, IntArray | None]:
        """Outputs for any codes, the cells without a usable value, and any rows' gap steps."""
        missing = np.isnan(codes)
        if not self.reader.takes_only_numbers:
            missing |= codes == self._unseen_codes
        steps = None
        if missing.any():
            codes, doubts = self.imputer.fill(np.where(missing, np.nan, codes))
            steps = self.gaps.steps(doubts)
        with np.errstate(all="ignore"):
            outputs = self.ensemble.predict(self.encoder.expand(codes))
        # Only a value absurdly far out of range can overflow, and its row carries that warning.
        if not (finite := np.isfinite(outputs)).all():
            outputs[~finite.all(axis=1)] = self.gaps.prior
        if steps is not None and self.target.classes:
            outputs = self.gaps.shrink(outputs, steps)
        return self.target.clip(outputs), missing, steps

    def _entries(self, scores: Scores) -> list[Prediction]:
        if scores.intervals is None:
            classes, answers = self.target.classes, self.target.decide(scores.outputs).tolist()
            return [
                {"value": classes[answer], "probabilities": dict(zip(classes, row, strict=False))}
                for answer, row in zip(answers, scores.outputs.tolist(), strict=True)
            ]
        lows, highs = scores.intervals.T.tolist()
        return [
            {"value": value, "interval": {"low": low, "high": high} if low <= high else None}
            for value, low, high in zip(scores.outputs.ravel().tolist(), lows, highs, strict=False)
        ]

    def _explanations(self, codes: FloatArray, scores: Scores) -> list[Explanation]:
        names = [feature.name for feature in self.features]
        explanations = []
        for output, base, amounts in zip(
            *(a.tolist() for a in self.explain(codes, scores)), strict=True
        ):
            each: Explanation = {
                "base": base,
                "contributions": dict(zip(names, amounts, strict=True)),
            }
            if self.target.classes:
                each["class"] = self.target.classes[output]
            explanations.append(each)
        return explanations
