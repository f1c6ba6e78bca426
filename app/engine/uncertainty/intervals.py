"""Cross-validated conformal intervals: a prediction, plus or minus a held-out error."""

import math

from app.engine.arrays import FloatArray

# In floating point 100 x 0.55 is a hair over 55, which would round up to the next rank.
_ROUNDING = 1e-9


def conformal_radius(errors: FloatArray, coverage: float) -> float:
    """The error of rank ceil((n + 1) x coverage) among n ascending absolute errors.

    NaN when that rank exceeds n: so few rows can't vouch for that coverage.
    """
    rank = max(1, math.ceil((len(errors) + 1) * coverage - _ROUNDING))
    return float(errors[rank - 1]) if rank <= len(errors) else math.nan
