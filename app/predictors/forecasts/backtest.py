"""Scores a method on the latest points of each series, from fits that did not see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.contract import Progress
from app.engine.forecast.batch import ratio
from app.engine.forecast.methods import Method, forecast
from app.engine.forecast.params import MIN_GREY_POINTS
from app.engine.validation.metrics import Estimate, paired_p_value, regression_metrics
from app.predictors.forecasts.report import BackTest
from app.predictors.quality.report import Bounds, Performance

ORIGINS = 12
HORIZON = 3
MAX_HORIZON = 12
COVERAGE = 0.9
SIGNIFICANCE = 0.05
# Large tables get fewer cuts, since their many series make up for it.
POINT_BUDGET = 3_000_000
# With this many series, each counts as one piece of evidence; with fewer, each period does.
MANY_SERIES = 10
# Keeps the square of a runaway forecast's error finite.
LARGEST_FORECAST = 1e120
METRICS = ("rmse", "mae", "r2", "max_relative_error", "bias", "smape")


@dataclass(frozen=True)
class _Trials:
    """One entry for each forecast of a held-out value."""

    actual: FloatArray
    predicted: FloatArray
    naive: FloatArray
    covered: FloatArray
    scale: FloatArray  # the series' mean absolute step
    units: IntArray


def back_test(
    series: Sequence[FloatArray], method: Method, progress: Progress
) -> tuple[Performance, BackTest]:
    """A cut keeps at least half of its series. Series too short for any cut are not scored."""
    lengths = np.array([len(one) for one in series])
    least = np.maximum((lengths + 1) // 2, 1 if method.algorithm == "auto" else MIN_GREY_POINTS)
    affordable = max(1, POINT_BUDGET // int(lengths.sum()))
    origins = int(min(ORIGINS, affordable, (lengths - least).max()))
    if origins < 1:
        unknown = dict.fromkeys(METRICS)
        performance = Performance(
            metrics=unknown | {"coverage": None},
            metric_intervals={},
            baseline=unknown,
            beats_baseline=False,
            p_value=1,
        )
        return performance, BackTest(origins=0, horizon=0, forecasts=0)

    horizon = min(max(HORIZON, method.season_length), MAX_HORIZON, origins)
    cuts = [
        (owner, length - back)
        for owner, length in enumerate(lengths.tolist())
        for back in range(1, min(origins, length - least[owner]) + 1)
    ]
    trials = _run(series, np.array(cuts), horizon, method, progress)
    return _score(trials), BackTest(origins=origins, horizon=horizon, forecasts=len(trials.actual))


def _run(
    series: Sequence[FloatArray], cuts: IntArray, horizon: int, method: Method, progress: Progress
) -> _Trials:
    values, low, high = np.empty((3, len(cuts), horizon))
    done = 0
    pasts = [series[owner][:kept] for owner, kept in cuts.tolist()]
    for batch in forecast(pasts, horizon, method, COVERAGE):
        values[batch.indices] = batch.values.clip(-LARGEST_FORECAST, LARGEST_FORECAST)
        low[batch.indices], high[batch.indices] = batch.low, batch.high
        done += len(batch.indices)
        progress(done / len(cuts))

    lengths = np.array([len(one) for one in series])
    cut, ahead = np.nonzero(cuts[:, 1:] + np.arange(horizon) < lengths[cuts[:, :1]])
    owners, kept = cuts[cut].T
    origin = (lengths.cumsum() - lengths)[owners] + kept
    cycle = np.where(kept >= method.season_length, method.season_length, 1)
    history = np.concatenate(series)
    actual = history[origin + ahead]
    steps = np.array([np.abs(np.diff(one)).sum() for one in series])
    return _Trials(
        actual=actual,
        predicted=values[cut, ahead],
        naive=history[origin - cycle + ahead % cycle],
        covered=1.0 * ((low[cut, ahead] <= actual) & (actual <= high[cut, ahead])),
        scale=ratio(steps, lengths - 1)[owners],
        units=owners if len(np.unique(owners)) >= MANY_SERIES else origin + ahead,
    )


def _score(trials: _Trials) -> Performance:
    def measures(predicted: FloatArray) -> dict[str, Estimate]:
        misses = np.abs(predicted - trials.actual)
        smape = 200 * ratio(misses, np.abs(predicted) + np.abs(trials.actual)).mean()
        with np.errstate(over="ignore"):
            found = regression_metrics(trials.actual, predicted, trials.units)
        return found | {"smape": Estimate(float(smape))}

    def losses(predicted: FloatArray) -> FloatArray:
        # In units of each series' usual step, so that the largest series doesn't decide alone.
        return np.minimum(ratio(np.abs(predicted - trials.actual), trials.scale), LARGEST_FORECAST)

    found = measures(trials.predicted) | {"coverage": Estimate(float(trials.covered.mean()))}
    p_value = paired_p_value(losses(trials.predicted), losses(trials.naive), trials.units)
    return Performance(
        metrics={name: estimate.value for name, estimate in found.items()},
        metric_intervals={
            name: Bounds(low=estimate.bounds[0], high=estimate.bounds[1])
            for name, estimate in found.items()
            if estimate.bounds
        },
        baseline={name: estimate.value for name, estimate in measures(trials.naive).items()},
        beats_baseline=p_value < SIGNIFICANCE,
        p_value=p_value,
    )
