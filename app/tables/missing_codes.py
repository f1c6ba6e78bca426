"""Numbers such as 999 and -99, which stand for "no value" where they lie far from the real ones."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Runs of nines, the refusals and don't-knows of surveys beside them, and small negative numbers.
_RUNS = [10**digits - 1 for digits in range(2, 10)]
_SURVEYS = [996, 997, 998, 9997, 9998, 777, 888, 7777, 8888]
_POSITIVE = [*_RUNS, 99.9, 99.99, 999.9, 999.99, 999.25, *_SURVEYS]
CODES = np.array([*_POSITIVE, *(-code for code in _POSITIVE), -1, -9, -98], dtype=np.float64)
# Too ordinary to be taken for codes, except beside one.
COMPANIONS = np.array([77, 88, 96, 97, 98, -97, -88, -77], dtype=np.float64)


def are_missing_codes(
    values: ArrayLike, low: ArrayLike, high: ArrayLike, codes: ArrayLike = CODES
) -> NDArray[np.bool_]:
    """Which values are codes, in columns whose real values run from `low` to `high`."""
    values, low, high = map(np.asarray, (values, low, high))
    span, size = high - low, np.maximum(np.abs(low), np.abs(high))
    gap = np.maximum(values - high, low - values)
    far = (gap > 2 * span) & (np.abs(values) > 2 * size) & (np.abs(values) > 9)
    # Where nothing else is negative, a code need not be as far out.
    negative = (values < 0) & (low >= 0) & ((values < -9) | (gap > span / 2) & (size > 9))
    return np.asarray((far | negative) & np.isin(values, codes))
