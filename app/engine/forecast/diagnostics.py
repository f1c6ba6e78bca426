"""How closely fitted values follow the original series, by grey theory's measures."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.forecast.batch import Batch, ratio

GRADES = ("good", "qualified", "marginal", "unqualified")
C_BELOW = (0.35, 0.5, 0.65)
P_ABOVE = (0.95, 0.8, 0.7)
# The quartile of a normal distribution.
PROBABLE_ERROR = 0.6745
ROUNDING = 1e-9


@dataclass(frozen=True)
class Diagnostics:
    """NaN marks a figure that is not defined, such as the relative error at a zero."""

    relative_errors: FloatArray  # (S, T)
    max_relative_error: FloatArray  # (S,)
    mean_relative_error: FloatArray  # (S,): without the first point, which is given
    c: FloatArray  # (S,)
    p: FloatArray  # (S,)
    grade: IntArray  # (S,): from 1, good, to 4


def diagnose(batch: Batch, fitted: FloatArray) -> Diagnostics:
    """With residuals e: C = sd(e) / sd(x), and P = the share with |e - mean e| < 0.6745 sd(x).

    The grade is the worse of the two. Deviations divide by n, and the first residual counts.
    The values must be scaled to about 1.
    """
    observed = batch.observed
    residuals = (batch.values - fitted) * observed
    residuals[np.abs(residuals) < ROUNDING * np.abs(batch.values).max(axis=1, keepdims=True)] = 0
    defined = observed & (np.abs(batch.values) > 1e-200)
    relative = np.abs(ratio(residuals, batch.values * defined))
    counted = defined[:, 1:].sum(axis=1)

    spread = (batch.values - batch.last).std(axis=1, where=observed)
    error = residuals.std(axis=1, where=observed)
    c = np.where((spread == 0) & (error > 0), np.nan, ratio(error, spread))
    apart = np.abs(residuals - residuals.mean(axis=1, keepdims=True, where=observed))
    small = (apart < PROBABLE_ERROR * spread[:, None]) | (apart == 0)
    p = small.mean(axis=1, where=observed)
    passed = (c[:, None] < C_BELOW) & (p[:, None] > P_ABOVE)
    return Diagnostics(
        relative_errors=np.where(defined, relative, np.nan),
        max_relative_error=np.where(counted > 0, relative.max(axis=1), np.nan),
        mean_relative_error=np.where(counted > 0, ratio(relative.sum(axis=1), counted), np.nan),
        c=c,
        p=p,
        grade=len(GRADES) - passed.sum(axis=1),
    )
