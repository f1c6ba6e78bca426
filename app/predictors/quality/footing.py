"""Whether a column means in new rows what it meant in training.

A count that is still running, marks that are still zero and marks out of another total don't. A
weaker class does: it moves every column at once, each as far as that column goes with the target.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc, fdtr

from app.engine.arrays import FloatArray
from app.engine.ranks import standard_scores
from app.infra.messages.message import Message
from app.predictors.inputs.coding import NO, YES
from app.predictors.inputs.features import Feature
from app.tables.keys import match_key

MIN_ROWS = 5
# The accepted chance that any column of an ordinary class looks otherwise by luck.
CHANCE = 0.01
# A change of scale multiplies the mean and the spread alike, and a weaker class doesn't.
SHRUNK_MEAN, SHRUNK_SPREAD = 0.62, 0.75
GROWN_MEAN, GROWN_SPREAD = 1.3, 1.15
# In standard deviations: a shift that needs explaining, and the most that a class's target shifts.
FAR, WEAKEST_CLASS = 2.5, 1.5
USUAL_CLASS = 1.0  # the standard deviation of that shift among classes
# A class that was chosen by one column moves that column further than the others foretell.
LEEWAY = 1.5
# From this correlation with the target, a column is about the student and not the class.
TELLING = 0.15


@dataclass(frozen=True)
class Footing:
    """Each (f,), of the training rows that have a value."""

    counts: FloatArray
    filled: FloatArray  # their share of all rows
    means: FloatArray
    spreads: FloatArray
    loadings: FloatArray  # correlations with the target; NaN if they were not recorded

    @classmethod
    def of(cls, codes: FloatArray, y: FloatArray) -> Self:
        """For codes (n, f) and the engine's y (n, k)."""
        counts = np.asarray(np.sum(~np.isnan(codes), axis=0), dtype=np.float64)
        filled = counts / len(codes)
        products = standard_scores(codes).T @ standard_scores(y) / len(y)
        # Of classes, the one that the columns tell best from the rest.
        loadings = products[:, (products**2).sum(axis=0).argmax()] / np.sqrt(filled)
        means, spreads = np.nanmean(codes, axis=0), np.nanstd(codes, axis=0)
        return cls(counts, filled, means, spreads, np.clip(loadings, -1, 1))

    def differences(self, features: Sequence[Feature], codes: FloatArray) -> dict[int, Message]:
        """By a feature's index, how its new codes (m, f) are on another footing."""
        columns = [
            _Comparison(feature, column[~np.isnan(column)], self, j)
            for j, (feature, column) in enumerate(zip(features, codes.T, strict=True))
            if (feature.is_ranked or _is_yes_or_no(feature))
            and np.sum(~np.isnan(column)) >= MIN_ROWS
        ]
        suspects = [each for each in columns if each.is_suspect]
        weakness = _weakness([each for each in columns if each not in suspects])
        found = {each.index: each.difference(weakness, CHANCE / len(columns)) for each in suspects}
        return {j: why for j, why in found.items() if why is not None}

    def restored(self, j: int, column: FloatArray) -> FloatArray:
        """A feature's new codes, moved to the mean and the spread that training had."""
        return np.asarray(self.means[j] + self.spreads[j] * standard_scores(column))


class _Comparison:
    """One feature's new values beside its training rows."""

    def __init__(self, feature: Feature, values: FloatArray, then: Footing, index: int) -> None:
        self.index, self.feature, self.values = index, feature, values
        self.mean, self.spread = then.means[index], then.spreads[index]
        self.count, self.loading = then.counts[index], then.loadings[index]
        self.shift = (values.mean() - self.mean) / self.spread
        self.error = np.sqrt(1 / len(values) + 1 / self.count)
        low, high = feature.bounds
        self.above, self.outside = np.sum(values > high), np.mean((values > high) | (values < low))
        # A flag is the same for many a whole class, and a grade has no zero to scale from.
        is_flag = np.isclose(self.spread**2, (self.mean - low) * (high - self.mean))
        is_amount = feature.is_numeric and low >= 0 and not is_flag
        scale, widening = values.mean() / (self.mean or 1), values.std() / self.spread
        self.has_shrunk = is_amount and scale < SHRUNK_MEAN and widening < SHRUNK_SPREAD
        self.has_grown = is_amount and scale > GROWN_MEAN and widening > GROWN_SPREAD
        median = np.median(values)
        self.has_doubled = self.has_grown and min(median / self.mean, widening) > 1.5
        is_odd = self.outside > 0.25 or (is_amount and scale < 1)
        # One value for all describes the cohort, as the year's inflation does.
        has_moved = self.outside > 0.9 and np.ptp(values) > 0
        # A value that a whole class shares, such as its school, says little about the target.
        is_end = np.mean(values == median) > 0.9 and median in (low, high)
        self.has_collapsed = is_end and abs(self.loading) > TELLING and abs(self.shift) > 1
        # By Cantelli's inequality, at most this share of the training rows was 0.
        self.zeros, self.most_zeros = np.sum(values == 0), 1 / (1 + (self.mean / self.spread) ** 2)
        self.has_zeros = is_amount and self.zeros > len(values) * max(0.25, 3 * self.most_zeros)
        self.is_far = has_moved or (abs(median - self.mean) > FAR * self.spread and is_odd)

    @property
    def is_suspect(self) -> bool:
        return any(
            (self.has_shrunk, self.has_grown, self.is_far, self.has_collapsed, self.has_zeros)
        )

    def difference(self, weakness: FloatArray, chance: float) -> Message | None:
        """`weakness` (2,) bounds the shift of the class's target, in standard deviations."""
        reach = np.sort(np.r_[0, LEEWAY * self.loading * weakness])
        expected = np.clip(self.shift, reach[0], reach[-1])
        n, excess = len(self.values), abs(self.shift - expected)
        # Of n rows and the training rows together, this many could be the highest by luck.
        overflows = self.above > n / 4 and bdtrc(self.above - 1, n, 0.03 + 3 / self.count) < chance
        is_rescaled = (
            (self.is_far and excess > 3 * self.error + (self.outside < 1))
            or (self.has_grown and overflows)
            or ((self.has_shrunk or self.has_doubled) and self._is_rescaled(expected, chance))
        )
        is_unmarked = self.has_zeros and bdtrc(self.zeros - 1, n, 3 * self.most_zeros) < chance
        is_alike = self.has_collapsed and excess > 3 * self.error + 0.3
        if not (is_rescaled or is_unmarked or is_alike):
            return None
        if self.feature.type == "date":
            return Message("other_footing.dates")
        if not self.feature.is_numeric or (is_alike and self.values.any()):
            return Message("other_footing.alike" if is_alike else "other_footing.levels")
        if not self.values.any():
            return Message("other_footing.zeros")
        if not is_rescaled:
            return Message("other_footing.many_zeros", share=self.zeros / n)
        digits = 1 - int(np.floor(np.log10(min(self.spread, self.values.std() or self.spread))))
        id = "other_footing.lower" if self.shift < 0 else "other_footing.higher"
        return Message(id, now=self.values.mean().round(digits), then=self.mean.round(digits))

    def _is_rescaled(self, expected_shift: float, chance: float) -> bool:
        """By an F-test, which suits means of skewed amounts as a t-test does not."""
        n, dispersion = len(self.values), (self.spread / self.mean) ** 2
        expected = self.mean * np.exp(expected_shift * np.sqrt(dispersion))
        dispersion *= max(self.mean / expected, 1)
        # Where most values are 0, one typical other value more or less must not decide.
        ratio = self.values.mean() / expected - np.sign(self.shift) * (1 + dispersion) / n
        below = fdtr(2 * n / dispersion, 2 * self.count / dispersion, max(ratio, 0))
        if self.has_shrunk:
            return bool(ratio < 0.7 and below < chance)
        return bool(ratio > 1.8 and 1 - below < chance)


def _is_yes_or_no(feature: Feature) -> bool:
    return len(feature.levels) == 2 and set(map(match_key, feature.levels)) <= YES | NO


def _weakness(ordinary: Sequence[_Comparison]) -> FloatArray:
    """The least and greatest shift of the class's target that its ordinary columns allow."""
    loadings, shifts, errors = (
        np.array([getattr(each, name) for each in ordinary])
        for name in ("loading", "shift", "error")
    )
    weight = loadings @ loadings + 1e-9
    # The floor is for the ways in which cohorts differ that have nothing to do with the target.
    noise = max(errors.mean() if len(errors) else 1, 0.1) ** 2
    # Where the columns say little, the class is taken to be a usual one.
    weight += noise / USUAL_CLASS**2
    bounds = loadings @ shifts / weight + np.array([-1, 1]) * np.sqrt(noise / weight)
    return np.asarray(np.clip(bounds, -WEAKEST_CLASS, WEAKEST_CLASS))
