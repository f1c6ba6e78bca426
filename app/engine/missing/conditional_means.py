"""Conditional-mean imputation: missing features are estimated from those that a row does have.

A mean in place of a missing midterm makes every student average, so nobody is flagged. The earlier
marks say far more.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.missing.imputation import MIN_BLANKS_TO_FLAG

MAX_COLUMNS = 300
MAX_ROWS = 20_000
# Added to the correlations' diagonal, with columns / rows, so that near-twins stay well behaved.
RIDGE = 0.01
# In standard deviations: one wild value must not make wild estimates.
FARTHEST = 5


@dataclass(frozen=True)
class ConditionalMeanImputer:
    """Normal conditional means. With precision P, missing standard scores m and known ones o:

    E[z_m] = -P_mm⁻¹ P_mo z_o,   Cov[z_m] = P_mm⁻¹
    """

    columns: IntArray  # (c,) ordered features whose blanks the model has learned nothing about
    means: FloatArray  # (c,)
    spreads: FloatArray  # (c,)
    precision: FloatArray  # (c, c)

    @classmethod
    def fit(cls, values: FloatArray, ordered: BoolArray) -> Self:
        """From values (n, f), NaN where blank. Only the `ordered` (f,) features have a mean."""
        complete = np.isnan(values).sum(axis=0) < MIN_BLANKS_TO_FLAG
        columns = np.flatnonzero(ordered & complete)[:MAX_COLUMNS]
        some = values[:: len(values) // MAX_ROWS + 1, columns]
        means, spreads = np.nanmean(some, axis=0), np.nanstd(some, axis=0)
        spreads[spreads == 0] = 1
        scores = np.nan_to_num((some - means) / spreads)
        ridge = RIDGE + 0.5 * len(columns) / len(some)
        correlation = scores.T @ scores / len(some) + ridge * np.eye(len(columns))
        return cls(columns, means, spreads, np.linalg.inv(correlation / (1 + ridge)))

    def fill(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Values (m, f) with estimates, and the doubt (m, f) that is left about each.

        Doubt is a share of the feature's spread: 0 for a known value, 1 for a blank that stays.
        """
        blank = np.isnan(values)
        own, doubts = blank[:, self.columns], blank.astype(np.float64)
        if not own.any():
            return values, doubts
        filled = values.copy()
        patterns: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(own.any(axis=1)).tolist():
            patterns.setdefault(own[row].tobytes(), []).append(row)
        scores = np.where(own, 0, (values[:, self.columns] - self.means) / self.spreads)
        pulls = np.clip(scores, -FARTHEST, FARTHEST) @ self.precision
        for rows in map(np.array, patterns.values()):
            lost = np.flatnonzero(own[rows[0]])
            covariance = np.linalg.inv(self.precision[np.ix_(lost, lost)])
            expected = -pulls[np.ix_(rows, lost)] @ covariance
            cells = np.ix_(rows, self.columns[lost])
            filled[cells] = self.means[lost] + self.spreads[lost] * expected
            doubts[cells] = np.sqrt(np.diag(covariance))
        return filled, doubts

    def doubts(self, sets: BoolArray) -> FloatArray:
        """The doubts (s, f) about rows that lack these sets of features (s, f)."""
        return self.fill(np.where(sets, np.nan, 0))[1]
