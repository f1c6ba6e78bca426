"""Intervals: conformal ones for a prediction, and Wilson's for a share."""

import math

import numpy as np
from numpy.typing import ArrayLike

from app.engine.arrays import FloatArray

# In floating point 100 x 0.55 is a hair over 55, which would round up to the next rank.
_ROUNDING = 1e-9


def conformal_radius(errors: FloatArray, coverage: float) -> float:
    """The error of rank ceil((n + 1) x coverage) among n ascending absolute errors.

    NaN when that rank exceeds n: so few rows can't vouch for that coverage.
    """
    rank = max(1, math.ceil((len(errors) + 1) * coverage - _ROUNDING))
    return float(errors[rank - 1]) if rank <= len(errors) else math.nan


def wilson_bounds(shares: FloatArray, counts: ArrayLike, z: float) -> tuple[FloatArray, FloatArray]:
    """The low and high ends, which keep a width where all of the rows went one way."""
    z2 = np.divide(z**2, counts)
    centre = (shares + z2 / 2) / (1 + z2)
    radius = np.sqrt(z2 * (shares * (1 - shares) + z2 / 4)) / (1 + z2)
    return centre - radius, centre + radius
