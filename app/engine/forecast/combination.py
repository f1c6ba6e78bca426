"""The default method: three damped members, weighted by their one-step back-tests.

`trend` is the filter bank on the values, `growth` is the same bank on their logarithms, and `grey`
continues the latest level at GM(1,1)'s rate. A series with a zero or a negative has only `trend`.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.forecast.batch import Batch, ratio
from app.engine.forecast.grey import growth_rates
from app.engine.forecast.trends import filter_trend

MEMBERS = ("trend", "growth", "grey")

GREY_DAMPING = 0.8
# The weight of a back-test error against the one after it.
MEMORY = 0.8
# Compound growth levels off at this factor of the latest value, and decline at its inverse.
GROWTH_LIMIT = 5.0
# Real series break with their past more often than a normal error allows, however long they are.
MAX_DEGREES_OF_FREEDOM = 8
# The usual step, as a share of the level, assumed for a series that has never changed.
UNSEEN_CHANGE = 0.1


@dataclass(frozen=True)
class Combination:
    fitted: FloatArray  # (S, T): one-step predictions; the first is the first value
    values: FloatArray  # (S, H)
    below: FloatArray  # (S, H): from the forecast down to the interval's lower end
    above: FloatArray  # (S, H)
    weights: FloatArray  # (S, 3), in the order of MEMBERS
    rate: FloatArray  # (S, 1): GM(1,1)'s -a


def combine(batch: Batch, horizon: int, coverage: float) -> Combination:
    positive = batch.positive[:, None]
    levels = batch.with_values(np.where(positive & (batch.values > 0), batch.values, 1.0))
    logs = batch.with_values(np.log(levels.values))
    trend, growth = filter_trend(batch, horizon), filter_trend(logs, horizon)
    rates = growth_rates(levels)
    # A rate from few points is mostly noise: trust none of it at two points, half at six.
    seen = np.arange(1, batch.width + 1)
    trusted = rates * np.maximum(seen - 2, 0) / (seen + 2)

    # Starting from the latest value itself would carry its noise into every forecast.
    to_level = growth.smoothed - logs.values
    previous = _lagged(batch.values)
    one_step = np.stack(
        [
            trend.one_step - previous,
            previous * _compound(growth.one_step - _lagged(logs.values)),
            previous * _compound(_lagged(to_level + GREY_DAMPING * trusted)),
        ]
    )
    steps = np.arange(1, horizon + 1)
    grey_path = batch.at_end(to_level) + batch.at_end(trusted) * np.cumsum(GREY_DAMPING**steps)
    changes = np.stack(
        [trend.change, batch.last * _compound(growth.change), batch.last * _compound(grey_path)]
    )
    weights = _weights(one_step - (batch.values - previous), positive)
    final = np.stack([batch.at_end(member) for member in weights])
    values = batch.last + (final * changes).sum(axis=0)
    fitted = previous + (_lagged(weights) * one_step).sum(axis=0)

    # Each member brings its own error, in its own scale; their disagreement adds to that.
    reach = _error_quantiles(batch.lengths, coverage)
    added = final[0] * reach * trend.deviation
    compounded = (final[1:] * (batch.last + changes[1:])).sum(axis=0)
    disagreement = np.sqrt((final * (batch.last + changes - values) ** 2).sum(axis=0))
    doubt = reach * np.hypot(disagreement, _least_deviation(batch) * np.sqrt(steps))
    return Combination(
        fitted=fitted,
        values=values,
        below=np.hypot(added - compounded * _compound(-reach * growth.deviation), doubt),
        above=np.hypot(added + compounded * _compound(reach * growth.deviation), doubt),
        weights=final[:, :, 0].T,
        rate=batch.at_end(rates),
    )


def _lagged(array: FloatArray) -> FloatArray:
    return np.concatenate([array[..., :1], array[..., :-1]], axis=-1)


def _compound(log_change: FloatArray) -> FloatArray:
    """The relative change e^x - 1, levelling off smoothly at GROWTH_LIMIT."""
    limit = np.log(GROWTH_LIMIT)
    return np.asarray(np.expm1(limit * np.tanh(log_change / limit)))


def _weights(errors: FloatArray, positive: BoolArray) -> FloatArray:
    """(3, S, T): after each point, shares by the inverse of each member's recent squared error."""
    losses = errors**2
    # Predictions from one or two points show the members' priors and nothing of their skill.
    losses[..., :3] = 0
    for t in range(4, losses.shape[2]):
        losses[..., t] += MEMORY * losses[..., t - 1]
    merit = 1 / (ratio(losses, losses.max(axis=0)) + 1e-12)
    merit[1:] *= positive
    return np.asarray(merit / merit.sum(axis=0))


def _least_deviation(batch: Batch) -> FloatArray:
    """(S, 1): n points without an error don't rule out errors of 1/n of a usual step."""
    lengths = batch.lengths[:, None]
    moves = np.abs(batch.values - _lagged(batch.values)) * batch.observed
    step = ratio(moves.sum(axis=1, keepdims=True), lengths - 1)
    level = np.abs(batch.last)
    return np.where(step > 1e-13 * level, step, UNSEEN_CHANGE * level) / lengths


def _error_quantiles(lengths: IntArray, coverage: float) -> FloatArray:
    """(S, 1): how many deviations an interval reaches to each side."""
    freedom = np.clip(lengths - 1, 1, MAX_DEGREES_OF_FREEDOM)
    table = [student_quantile(coverage, df) for df in range(1, MAX_DEGREES_OF_FREEDOM + 1)]
    return np.array(table)[freedom - 1, None]


@lru_cache(maxsize=256)
def student_quantile(coverage: float, df: int) -> float:
    """The q with P(|T| < q) = coverage. With T = √df tan θ, θ has density ∝ cos^(df-1) θ."""
    edges = np.linspace(0, np.pi / 2, 4097)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (df - 1))
    angle = np.interp(coverage, np.append(0, mass / mass[-1]), edges)
    return float(np.sqrt(df) * np.tan(angle))
