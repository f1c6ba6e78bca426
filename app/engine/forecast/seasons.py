"""Classical seasonal adjustment, shrunk towards none when the pattern may be chance."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.forecast.batch import Batch, ratio

MIN_CYCLES = 2
# The weight of a cycle against the one after it: patterns change.
MEMORY = 0.85
# Added effects are chosen when factors leave this many times their variance.
ADDITIVE_EDGE = 1.5


@dataclass(frozen=True)
class Seasons:
    """Effects by position in the cycle: logarithms of factors, or amounts to add."""

    effects: FloatArray  # (S, m), summing to 0
    multiplied: BoolArray  # (S, 1)
    strength: FloatArray  # (S, 1): the share of the estimate that is kept

    def remove(self, batch: Batch) -> Batch:
        return batch.with_values(self._shift(batch.values, 0, -1))

    def restore(self, values: FloatArray, start: IntArray | int = 0) -> FloatArray:
        """Put the pattern back on values (S, k) whose first column is at time `start`."""
        return self._shift(values, start, 1)

    def _shift(self, values: FloatArray, start: IntArray | int, sign: int) -> FloatArray:
        positions = np.atleast_2d(start + np.arange(values.shape[1])) % self.effects.shape[1]
        effects = sign * np.take_along_axis(self.effects, positions, axis=1)
        factors = np.exp(np.where(self.multiplied, effects, 0))
        return np.where(self.multiplied, values * factors, values + effects)


def find_seasons(batch: Batch, length: int) -> Seasons:
    """Effects multiply a positive series, unless added ones leave clearly less unexplained.

    A series with fewer than two cycles gets no adjustment.
    """
    nothing = np.zeros_like(batch.last)
    if length == 1 or batch.width < MIN_CYCLES * length:
        return Seasons(nothing, nothing > 0, nothing)

    # Values that span many orders of magnitude would give absurd factors.
    floor = 1e-6 * np.abs(batch.values).max(axis=1, keepdims=True)
    positive = np.all(batch.values > floor, axis=1, keepdims=True)
    logs = np.log(batch.values, out=np.zeros_like(batch.values), where=positive)
    sums, sums_strength, sums_noise = _estimate(batch, length)
    factors, factors_strength, factors_noise = _estimate(batch.with_values(logs), length)
    level = np.exp(np.average(logs, axis=1, weights=_recency(batch, length), keepdims=True))
    multiplied = positive & (factors_noise * level**2 <= ADDITIVE_EDGE * sums_noise)
    return Seasons(
        np.where(multiplied, factors, sums),
        multiplied,
        np.where(multiplied, factors_strength, sums_strength),
    )


def _recency(batch: Batch, length: int) -> FloatArray:
    ages = np.maximum(batch.lengths[:, None] - 1 - np.arange(batch.width), 0) / length
    return np.asarray(MEMORY**ages * batch.observed)


def _estimate(batch: Batch, length: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Additive effects (S, m), the share of them that is kept, and the variance they leave.

    An effect is a position's mean departure from a centred moving mean. The share is
    1 - (its sampling variance) / (its variance across positions), the James-Stein rule.
    """
    half, time, lengths = length // 2, np.arange(batch.width), batch.lengths[:, None]
    departures = _less_trend(batch, length)
    weights = _recency(batch, length) * (lengths >= MIN_CYCLES * length)
    # The ends have no centred mean. They count only where a position would have one departure.
    inner = (time >= half) & (time < lengths - half)
    weights *= inner | (lengths < 2 * (length + half))

    def by_position(array: FloatArray) -> FloatArray:
        padded = np.pad(array, ((0, 0), (0, -batch.width % length)))
        return np.asarray(padded.reshape(len(array), -1, length).sum(axis=1))

    total = by_position(weights)
    means = ratio(by_position(weights * departures), total)
    share_of_noise = ratio(by_position(weights**2), total**2)
    noise = ratio(
        (weights * (departures - means[:, time % length]) ** 2).sum(axis=1, keepdims=True),
        (total * (1 - share_of_noise)).sum(axis=1, keepdims=True),
    )
    spread = means.var(axis=1, ddof=1, keepdims=True)
    chance = noise * share_of_noise.mean(axis=1, keepdims=True)
    strength = ratio(np.maximum(spread - chance, 0), spread)
    return strength * (means - means.mean(axis=1, keepdims=True)), strength, noise


def _less_trend(batch: Batch, length: int) -> FloatArray:
    """Subtract the mean of the cycle centred on each point, continued as a line at the ends."""
    half, time = length // 2, np.arange(batch.width)
    values = batch.values - batch.values[:, :1]
    sums = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
    cycles = (sums[:, length:] - sums[:, :-length]) / length
    centred = cycles if length % 2 else (cycles[:, 1:] + cycles[:, :-1]) / 2
    final = np.maximum(batch.lengths[:, None] - length, 0)
    slope = ratio(np.take_along_axis(cycles, final, axis=1) - cycles[:, :1], final)
    nearest = np.clip(time, half, np.maximum(batch.lengths[:, None] - 1 - half, half))
    trend = np.take_along_axis(centred, nearest - half, axis=1) + slope * (time - nearest)
    return np.asarray(values - trend)
