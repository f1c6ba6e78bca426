"""Metrics as people read them: their names, meanings and rounding."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from app.predictors.report import Bounds, Performance, Subgroup
from app.reports.schemas import Measure, WrittenTable

UNDEFINED = "–"


class Wording(NamedTuple):
    label: str
    meaning: str
    is_share: bool = False


# In the order that they are shown.
WORDINGS = {
    "mae": Wording("Typical error (MAE)", "The mean size of an error."),
    "rmse": Wording("RMSE", "Like the typical error, but large errors count for more."),
    "r2": Wording("R²", "The share of the variation that is explained; 1 is perfect."),
    "bias": Wording("Bias", "Above 0, predictions run high; below 0, low."),
    "smape": Wording("sMAPE", "The mean error as a percentage of the values' size."),
    "max_relative_error": Wording("Worst error", "As a share of the actual value.", True),
    "coverage": Wording("Coverage", "Values that fell within their 90% range.", True),
    "accuracy": Wording("Accuracy", "Answers that were right.", True),
    "recall": Wording("Recall", "Of the true cases, those that were flagged.", True),
    "precision": Wording("Precision", "Of those flagged, the true cases.", True),
    "auc": Wording("AUC", "How well it ranks: 0.5 is chance and 1 is perfect."),
    "log_loss": Wording("Log loss", "How wrong the probabilities are; lower is better."),
    "brier": Wording("Brier score", "The probabilities' squared error; lower is better."),
    "false_alarm_rate": Wording("False alarms", "Of the other rows, those flagged.", True),
    "miss_rate": Wording("Missed", "Of the true cases, those not flagged.", True),
}


def number(value: float) -> str:
    """Three significant digits, but every digit before the point."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    return f"{round(value, decimals):,.15g}"


def share(value: float) -> str:
    """A share that falls short of all or none is not rounded to it."""
    if 0.999 < value < 1:
        return "over 99.9%"
    return f"{number(100 * value)}%"


def figure(metric: str, value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return share(value) if WORDINGS[metric].is_share else number(value)


def span(metric: str, bounds: Bounds | None) -> str:
    if bounds is None:
        return UNDEFINED
    return f"{figure(metric, bounds.low)} to {figure(metric, bounds.high)}"


def measures_of(performance: Performance) -> list[Measure]:
    return [
        Measure(
            metric=metric,
            label=wording.label,
            meaning=wording.meaning,
            value=figure(metric, performance.metrics[metric]),
            interval=span(metric, performance.metric_intervals.get(metric)),
            baseline=figure(metric, performance.baseline.get(metric)),
        )
        for metric, wording in WORDINGS.items()
        if metric in performance.metrics
    ]


def subgroup_table(groups: Sequence[Subgroup]) -> WrittenTable:
    metrics = [metric for metric in WORDINGS if any(metric in group.metrics for group in groups)]

    def cell(group: Subgroup, metric: str) -> str:
        value, bounds = (
            figure(metric, group.metrics.get(metric)),
            group.metric_intervals.get(metric),
        )
        return value if bounds is None else f"{value} ({span(metric, bounds)})"

    return WrittenTable(
        headers=["Group", "Rows", *(WORDINGS[metric].label for metric in metrics)],
        rows=[
            [
                f"{group.column}: {'(blank)' if group.group is None else group.group}",
                "too few to show" if group.suppressed else f"{group.rows:,}",
                *(cell(group, metric) for metric in metrics),
            ]
            for group in groups
        ],
    )
