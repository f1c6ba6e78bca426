"""Better than the baseline? One verdict for regression, classification and forecasts."""

from collections.abc import Mapping

from app.engine.validation.metrics import Estimate
from app.predictors.quality.report import Bounds, Performance

# Half the usual 5%: fits share training rows, which makes the plain test a little too eager.
SIGNIFICANCE = 0.025


def verdict(
    metrics: Mapping[str, Estimate], baseline: Mapping[str, Estimate], p_value: float
) -> Performance:
    return Performance(
        metrics=values_of(metrics),
        metric_intervals=bounds_of(metrics),
        baseline=values_of(baseline),
        beats_baseline=p_value < SIGNIFICANCE,
        p_value=p_value,
    )


def values_of(estimates: Mapping[str, Estimate]) -> dict[str, float | None]:
    return {name: estimate.value for name, estimate in estimates.items()}


def bounds_of(estimates: Mapping[str, Estimate]) -> dict[str, Bounds]:
    return {
        name: Bounds(low=estimate.bounds[0], high=estimate.bounds[1])
        for name, estimate in estimates.items()
        if estimate.bounds is not None
    }
