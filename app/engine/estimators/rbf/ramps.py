"""Cuts each column into ramps, whose weighted sums are its piecewise linear functions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import FloatArray, IntArray

# Shared among the columns that have more than two values.
RAMP_BUDGET = 240
FEWEST_RAMPS = 3
MOST_RAMPS = 14


@dataclass(frozen=True)
class Ramps:
    """Ramp r climbs from 0 to 1 as its column goes from `start` to `start + length`."""

    column: IntArray  # (p,) ascending
    start: FloatArray  # (p,)
    length: FloatArray  # (p,)
    # A column's outer ramps run on for one more length, so that functions don't bend at its edge.
    lowest: FloatArray  # (p,) 0, or -1 for a column's first ramp
    highest: FloatArray  # (p,) 1, or 2 for its last

    @classmethod
    def fit(cls, X: FloatArray) -> Self:
        """Cut at every value where there are few, else at quantiles. Each column of X varies."""
        values = [np.unique(column) for column in X.T]
        graded = sum(len(each) > 2 for each in values)
        most = int(np.clip(RAMP_BUDGET // max(graded, 1), FEWEST_RAMPS, MOST_RAMPS))
        quantiles = np.quantile(X, np.linspace(0, 1, most + 1), axis=0, method="nearest")
        knots = [
            each if len(each) <= most + 1 else np.unique(cuts)
            for each, cuts in zip(values, quantiles.T, strict=True)
        ]
        column = np.repeat(np.arange(len(knots)), [len(each) - 1 for each in knots])
        return cls(
            column,
            np.concatenate([each[:-1] for each in knots]),
            np.concatenate([np.diff(each) for each in knots]),
            lowest=-1.0 * np.diff(column, prepend=-1),
            highest=1.0 + np.diff(column, append=len(knots)),
        )

    def heights(self, X: FloatArray) -> FloatArray:
        """Map rows (m, d) to (m, p)."""
        heights = X.take(self.column, axis=1)
        heights -= self.start
        heights /= self.length
        np.maximum(heights, self.lowest, out=heights)
        return np.minimum(heights, self.highest, out=heights)
