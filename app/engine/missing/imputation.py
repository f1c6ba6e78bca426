"""Fills in missing values, and keeps the fact that they were missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import FloatArray, IntArray

# Fewer blanks than this can't show whether being blank means anything.
MIN_BLANKS_TO_FLAG = 3


@dataclass(frozen=True)
class Imputer:
    fill: FloatArray  # (d,) each column's mean
    flagged: IntArray  # (f,) the columns whose blanks get a 0/1 column of their own

    @classmethod
    def fit(cls, X: FloatArray, sources: IntArray) -> Self:
        """Columns of X (n, d) that share a source are blank together, so they share one flag."""
        known = ~np.isnan(X)
        counts = known.sum(axis=0)
        # Measured from a known value, so that a constant column stays exactly constant.
        origin = np.nan_to_num(X[known.argmax(axis=0), np.arange(X.shape[1])])
        fill = origin + np.sum(X - origin, axis=0, where=known) / np.maximum(counts, 1)
        patchy = np.flatnonzero((counts > 0) & (len(X) - counts >= MIN_BLANKS_TO_FLAG))
        return cls(fill, patchy[np.unique(sources[patchy], return_index=True)[1]])

    def apply(self, X: FloatArray) -> FloatArray:
        """Map rows (m, d) that may hold NaN to finite rows (m, d + f)."""
        blank = np.isnan(X)
        filled = np.where(blank, self.fill, X) if np.count_nonzero(blank) else X
        if len(self.flagged) == 0:
            return filled
        return np.concatenate((filled, blank[:, self.flagged]), axis=1)
