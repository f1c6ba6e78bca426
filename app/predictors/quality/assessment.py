"""Predictions beside the truth: metrics, the test against the baseline, thresholds, subgroups."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.validation.metrics import (
    Bootstrap,
    Estimate,
    classification_metrics,
    paired_p_value,
    regression_metrics,
    row_losses,
)
from app.predictors.inputs.target import Target
from app.predictors.quality.report import Performance, ThresholdRow
from app.predictors.quality.verdict import verdict


@dataclass(frozen=True)
class Outcomes:
    """Rows that the model did not learn from."""

    target: Target
    y: FloatArray  # (n, k)
    predicted: FloatArray  # (n, k)
    units: IntArray  # (n,) rows that share one are one piece of evidence

    def of(self, rows: IntArray) -> "Outcomes":
        return Outcomes(self.target, self.y[rows], self.predicted[rows], self.units[rows])

    def metrics(self) -> dict[str, Estimate]:
        if not self.target.classes:
            return regression_metrics(self.y[:, 0], self.predicted[:, 0], self.units)
        answers = self.target.decide(self.predicted)
        return classification_metrics(
            self.y, self.predicted, answers, self.target.positive, self.units
        )

    def flag_rates(self) -> dict[str, Estimate]:
        """The share of other rows that were flagged, and of the positive class that was not."""
        if (positive := self.target.positive) is None:
            return {}
        flagged = (self.target.decide(self.predicted) == positive).astype(np.float64)
        cases, share = self.y[:, positive], Bootstrap(self.units).share
        return {
            "false_alarm_rate": share(flagged, 1 - cases),
            "miss_rate": share(1 - flagged, cases),
        }

    def performance(self, baseline: FloatArray) -> Performance:
        """Beside the baseline's predictions (n, k)."""
        rival = Outcomes(self.target, self.y, baseline, self.units).metrics()
        if "auc" in rival and rival["auc"].value is not None:
            # Class shares rank nobody; they only differ a little from fold to fold.
            rival["auc"] = Estimate(0.5)
        losses = row_losses(self.y, self.predicted), row_losses(self.y, baseline)
        return verdict(self.metrics(), rival, paired_p_value(*losses, self.units))

    def thresholds(self) -> list[ThresholdRow]:
        """Every twentieth, and the model's own threshold."""
        if (positive := self.target.positive) is None:
            return []
        cases, probabilities = self.y[:, positive] == 1, self.predicted[:, positive]
        total, table = int(cases.sum()), []
        for cut in sorted({step / 20 for step in range(1, 20)} | {self.target.threshold or 0.5}):
            flagged = probabilities >= cut
            caught, raised = int((flagged & cases).sum()), int(flagged.sum())
            table.append(
                ThresholdRow(
                    threshold=cut,
                    caught=caught,
                    missed=total - caught,
                    false_alarms=raised - caught,
                    recall=caught / total if total else None,
                    precision=caught / raised if raised else None,
                )
            )
        return table
