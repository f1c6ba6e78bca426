"""Metrics as people read them: their names, meanings and rounding."""

import math
from collections.abc import Sequence

from app.infra.messages.wording import phrase
from app.predictors.quality.report import Bounds, Performance, Subgroup
from app.services.reports.schemas import Measure, WrittenTable

UNDEFINED = "–"
# In the order that they are shown.
METRICS = (
    *("mae", "rmse", "r2", "bias", "smape", "max_relative_error", "coverage", "accuracy", "recall"),
    *("precision", "auc", "log_loss", "brier", "false_alarm_rate", "miss_rate"),
)
_SHARES = {
    *("max_relative_error", "coverage", "accuracy", "recall", "precision"),
    *("false_alarm_rate", "miss_rate"),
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
    return phrase("report.nearly_all") if 0.999 < value < 1 else f"{number(100 * value)}%"


def figure(metric: str, value: float | None, mae: float | None = None) -> str:
    if value is None:
        return UNDEFINED
    if metric in _SHARES:
        return share(value)
    # These two are often all but zero, and 5.9e-17 tells a reader less than 0 does.
    return number(value, beside={"bias": mae, "r2": 0.1}.get(metric))


def span(metric: str, bounds: Bounds | None, mae: float | None) -> str:
    if bounds is None:
        return UNDEFINED
    return phrase(
        "list.span", low=figure(metric, bounds.low, mae), high=figure(metric, bounds.high, mae)
    )


def measures_of(performance: Performance) -> list[Measure]:
    mae = performance.metrics.get("mae")
    return [
        Measure(
            metric=metric,
            label=phrase(f"metric.{metric}"),
            meaning=phrase(f"metric_meaning.{metric}"),
            value=figure(metric, performance.metrics[metric], mae),
            interval=span(metric, performance.metric_intervals.get(metric), mae),
            baseline=figure(metric, performance.baseline.get(metric), mae),
        )
        for metric in METRICS
        if metric in performance.metrics
    ]


def subgroup_table(groups: Sequence[Subgroup]) -> WrittenTable:
    metrics = [metric for metric in METRICS if any(metric in group.metrics for group in groups)]

    def cell(group: Subgroup, metric: str) -> str:
        mae, bounds = group.metrics.get("mae"), group.metric_intervals.get(metric)
        value = figure(metric, group.metrics.get(metric), mae)
        return value if bounds is None else f"{value} ({span(metric, bounds, mae)})"

    return WrittenTable(
        headers=[
            phrase("report.group"),
            phrase("report.rows"),
            *(phrase(f"metric.{metric}") for metric in metrics),
        ],
        rows=[
            [
                f"{group.column}: {phrase('report.blank') if group.group is None else group.group}",
                phrase("report.too_few") if group.suppressed else f"{group.rows:,}",
                *(cell(group, metric) for metric in metrics),
            ]
            for group in groups
        ],
    )
