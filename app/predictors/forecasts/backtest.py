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
from app.predictors.quality.report import Performance
from app.predictors.quality.verdict import verdict

ORIGINS = 12
HORIZON = 3
MAX_HORIZON = 12
COVERAGE = 0.9
# Large tables get fewer cuts, to bound the time that fitting them takes.
POINT_BUDGET = 3_000_000
# The metrics' intervals resample whole series from this many on, and periods below it.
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
    cut_at: IntArray  # the place in time of the last value that the cut kept
    ahead: IntArray  # from 0


def back_test(
    series: Sequence[FloatArray], ends: IntArray, method: Method, progress: Progress
) -> tuple[Performance, BackTest]:
    """A cut keeps at least half of its series. Series too short for any cut are not scored.

    `ends` has the place in time of each series' last value, counted in steps.
    """
    lengths = np.array([len(one) for one in series])
    least = np.maximum((lengths + 1) // 2, 1 if method.algorithm == "auto" else MIN_GREY_POINTS)
    affordable = max(1, POINT_BUDGET // int(lengths.sum()))
    origins = int(min(ORIGINS, affordable, (lengths - least).max()))
    if origins < 1:
        unknown = dict.fromkeys(METRICS, Estimate(None))
        performance = verdict(unknown | {"coverage": Estimate(None)}, unknown, p_value=1)
        return performance, BackTest(origins=0, horizon=0, forecasts=0)

    horizon = min(max(HORIZON, method.season_length), MAX_HORIZON, origins)
    cuts = [
        (owner, length - back)
        for owner, length in enumerate(lengths.tolist())
        for back in range(1, min(origins, length - least[owner]) + 1)
    ]
    trials = _run(series, ends, np.array(cuts), horizon, method, progress)
    return _score(trials), BackTest(origins=origins, horizon=horizon, forecasts=len(trials.actual))


def _run(
    series: Sequence[FloatArray],
    ends: IntArray,
    cuts: IntArray,
    horizon: int,
    method: Method,
    progress: Progress,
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
        cut_at=(ends - lengths)[owners] + kept,
        ahead=ahead,
    )


def _score(trials: _Trials) -> Performance:
    def measures(predicted: FloatArray) -> dict[str, Estimate]:
        misses = np.abs(predicted - trials.actual)
        smape = 200 * ratio(misses, np.abs(predicted) + np.abs(trials.actual)).mean()
        with np.errstate(over="ignore"):
            found = regression_metrics(trials.actual, predicted, trials.units)
        return found | {"smape": Estimate(float(smape))}

    found = measures(trials.predicted) | {"coverage": Estimate(float(trials.covered.mean()))}
    return verdict(found, measures(trials.naive), _p_value(trials))


def _p_value(trials: _Trials) -> float:
    """Tests one mean loss for each origin, over all series, since they may share their shocks."""
    # Over a whole cycle every origin would overlap every other, leaving nothing to compare.
    near = trials.ahead < HORIZON
    origins = np.unique(trials.cut_at[near], return_inverse=True)[1]

    def losses(predicted: FloatArray) -> FloatArray:
        # In units of each series' usual step, so that the largest series doesn't decide alone.
        each = np.minimum(ratio(np.abs(predicted - trials.actual), trials.scale), LARGEST_FORECAST)
        return np.bincount(origins, each[near]) / np.bincount(origins)

    own, naive = losses(trials.predicted), losses(trials.naive)
    return paired_p_value(own, naive, np.unique(origins), overlap=HORIZON - 1)
