"""A bank of local-trend filters, averaged by how well each has predicted the series so far.

    y(t)     = level(t) + noise
    level(t) = level(t-1) + swing(t) + drift + shock
    swing(t) = PERSISTENCE swing(t-1) + impulse

Each filter fixes the variances of the noise, the swing and the unknown drift, as multiples of the
shock's. The bank thus holds the random walk with and without drift, exponential smoothing and
damped trends. A Kalman filter's gains don't depend on the data, so all series share them. Nothing
is optimised, which is why three points are as safe as three hundred.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.forecast.batch import Batch

PERSISTENCE = 0.6
NOISE_VARIANCES = (0.0, 1.0, 5.0, 50.0, 1000.0)
SWING_VARIANCES = (0.0, 0.5, 3.0)
DRIFT_VARIANCES = (0.0, 3.0)
# One more filter, a line with next to no noise, lets a regular series continue exactly.
STRAIGHT_LINE = (0.0, 0.0, 1e6)
FILTERS = (*product(NOISE_VARIANCES, SWING_VARIANCES, DRIFT_VARIANCES), STRAIGHT_LINE)

TRANSITION = ((1.0, PERSISTENCE, 1.0), (0.0, PERSISTENCE, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Trend:
    one_step: FloatArray  # (S, T): each point as predicted from the points before it
    smoothed: FloatArray  # (S, T): the level at each point, without its noise
    change: FloatArray  # (S, H): the forecast less the latest value
    deviation: FloatArray  # (S, H): the scale of the forecast's error


@dataclass(frozen=True)
class _Schedule:
    """What the M filters do at each of T points."""

    gains: FloatArray  # (T, 3, M)
    variances: FloatArray  # (T, M): of the one-step error
    covariances: FloatArray  # (T, M, 3, 3): of the state, after the point


def filter_trend(batch: Batch, horizon: int) -> Trend:
    """Run every filter over every series.

    With one-step errors e of variance σ² v, and σ² integrated out, a filter's weight after
    k errors is proportional to (Σ e²/v)^(-k/2) Π v^(-1/2).
    """
    schedule = _schedule(1 << batch.width.bit_length())
    penalties = np.log(schedule.variances[: batch.width]).cumsum(axis=0) / 2
    shape = (len(batch.lengths), len(FILTERS))
    state = np.zeros((3, *shape))
    state[0] = batch.values[:, :1]
    squares = np.zeros(shape)
    weights = np.full(shape, 1 / len(FILTERS))
    one_step, smoothed = batch.values.copy(), batch.values.copy()

    for t, running in enumerate(batch.observed.sum(axis=0)[1:], start=1):
        level, swing, drift = live = state[:, :running]
        swing *= PERSISTENCE
        level += swing + drift
        errors = batch.values[:running, t, None] - level
        one_step[:running, t] -= (weights[:running] * errors).sum(axis=1)
        live += schedule.gains[t, :, None] * errors
        squares[:running] += errors**2 / schedule.variances[t]
        evidence = -t / 2 * np.log(squares[:running] + 1e-300) - penalties[t]
        likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        weights[:running] = likelihood / likelihood.sum(axis=1, keepdims=True)
        noise = batch.values[:running, t, None] - level
        smoothed[:running, t] -= (weights[:running] * noise).sum(axis=1)

    state[0] -= batch.last
    shock_variance = squares / np.maximum(batch.lengths - 1, 1)[:, None]
    covariances = schedule.covariances[batch.lengths - 1]
    change, deviation = _project(state, covariances, shock_variance, weights, horizon)
    return Trend(one_step, smoothed, change, deviation)


def _project(
    state: FloatArray,
    covariances: FloatArray,
    shock_variance: FloatArray,
    weights: FloatArray,
    horizon: int,
) -> tuple[FloatArray, FloatArray]:
    """The mean and standard deviation, each (S, H), of the filters' mixture."""
    steps = np.arange(1.0, horizon + 1)
    carried = np.cumsum(PERSISTENCE**steps)
    loadings = np.stack([np.ones(horizon), carried, steps])
    mean_state = (state * weights).sum(axis=2)

    scaled = weights * shock_variance
    apart = state - mean_state[:, :, None]
    covariance = np.einsum("sm,smij->sij", scaled, covariances)
    covariance += np.einsum("sm,ism,jsm->sij", weights, apart, apart)
    noise, swing, _ = np.array(FILTERS).T
    impulses = np.cumsum((1 + carried - PERSISTENCE**steps) ** 2) * (1 - PERSISTENCE**2)
    to_come = noise[:, None] + steps + swing[:, None] * impulses
    variance = ((covariance @ loadings) * loadings).sum(axis=1) + scaled @ to_come
    return mean_state.T @ loadings, np.sqrt(variance)


@lru_cache(maxsize=16)
def _schedule(length: int) -> _Schedule:
    noise, swing, drift = np.array(FILTERS).T
    transition = np.array(TRANSITION)
    disturbance = np.zeros((len(FILTERS), 3, 3))
    disturbance[:, :2, :2] = (swing * (1 - PERSISTENCE**2))[:, None, None]
    disturbance[:, 0, 0] += 1

    gains = np.zeros((length, 3, len(FILTERS)))
    variances = np.ones((length, len(FILTERS)))
    covariances = np.empty((length, len(FILTERS), 3, 3))
    covariances[0] = np.stack([noise, swing, drift], axis=1)[:, :, None] * np.eye(3)
    for t in range(1, length):
        ahead = transition @ covariances[t - 1] @ transition.T + disturbance
        variances[t] = ahead[:, 0, 0] + noise
        gain = ahead[:, :, 0] / variances[t, :, None]
        gains[t] = gain.T
        covariances[t] = ahead - gain[:, :, None] * ahead[:, None, 0]
    return _Schedule(gains, variances, covariances)
