"""Metrics as people read them: their names, meanings and rounding."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from app.predictors.quality.report import Bounds, Performance, Subgroup
from app.services.reports.schemas import Measure, WrittenTable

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


def number(value: float, digits: int = 3, *, beside: float | None = None) -> str:
    """Significant digits, but all before the point. A larger `beside` sets the last one shown."""
    size = max(abs(value), abs(beside or 0))
    if not 1e-4 <= size < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size)))
    # Adding zero turns -0.0 into 0.0.
    return f"{round(value, decimals) + 0:,.15g}"


def share(value: float) -> str:
    """A share that falls short of all is not rounded up to it."""
    return "over 99.9%" if 0.999 < value < 1 else f"{number(100 * value)}%"


def figure(metric: str, value: float | None, mae: float | None = None) -> str:
    if value is None:
        return UNDEFINED
    if WORDINGS[metric].is_share:
        return share(value)
    # These two are often all but zero, and 5.9e-17 tells a reader less than 0 does.
    return number(value, beside={"bias": mae, "r2": 0.1}.get(metric))


def span(metric: str, bounds: Bounds | None, mae: float | None) -> str:
    if bounds is None:
        return UNDEFINED
    return f"{figure(metric, bounds.low, mae)} to {figure(metric, bounds.high, mae)}"


def measures_of(performance: Performance) -> list[Measure]:
    mae = performance.metrics.get("mae")
    return [
        Measure(
            metric=metric,
            label=wording.label,
            meaning=wording.meaning,
            value=figure(metric, performance.metrics[metric], mae),
            interval=span(metric, performance.metric_intervals.get(metric), mae),
            baseline=figure(metric, performance.baseline.get(metric), mae),
        )
        for metric, wording in WORDINGS.items()
        if metric in performance.metrics
    ]


def subgroup_table(groups: Sequence[Subgroup]) -> WrittenTable:
    metrics = [metric for metric in WORDINGS if any(metric in group.metrics for group in groups)]

    def cell(group: Subgroup, metric: str) -> str:
        mae, bounds = group.metrics.get("mae"), group.metric_intervals.get(metric)
        value = figure(metric, group.metrics.get(metric), mae)
        return value if bounds is None else f"{value} ({span(metric, bounds, mae)})"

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
