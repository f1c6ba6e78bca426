"""Squared distances as matrix products, a cache-sized block at a time.

|x - c|² = [x, 1, |x|²] · [-2c, |c|², 1]. Centre the columns first: the expansion loses digits
far from the origin. Results keep the type of their inputs, and rounding can leave a distance
slightly below zero.
"""

from collections.abc import Iterator

import numpy as np

from app.engine.arrays import FloatArray, Floats, IntArray
from app.infra.abandonment import stop_if_abandoned

BLOCK_CELLS = 2**16
# With fewer rows than this, a product is limited by reading the centres, not by arithmetic.
LEAST_BLOCK_ROWS = 16
# The square of a coordinate past this could overflow.
FARTHEST = 1e120


def scaled_queries(X: FloatArray, offset: FloatArray, factor: FloatArray) -> FloatArray:
    """Scale rows (m, d) so that their squared distances are finite, however far they lie."""
    rows = (X - offset) * factor
    return rows.clip(-FARTHEST, FARTHEST, out=rows)


def lift_rows(rows: Floats) -> Floats:
    """Map rows (m, d) to the left factor (m, d + 2)."""
    lifted = np.empty((len(rows), rows.shape[1] + 2), rows.dtype)
    lifted[:, :-2] = rows
    lifted[:, -2] = 1
    lifted[:, -1] = np.vecdot(rows, rows)
    return lifted


def lift_centres(centres: Floats) -> Floats:
    """Map centres (n, d) to the right factor (d + 2, n)."""
    lifted = np.empty((centres.shape[1] + 2, len(centres)), centres.dtype)
    lifted[:-2] = -2 * centres.T
    lifted[-2] = np.vecdot(centres, centres)
    lifted[-1] = 1
    return lifted


def row_blocks(count: int, cells_per_row: int) -> Iterator[slice]:
    """Cut `count` rows into runs whose working arrays stay in the cache."""
    step = max(LEAST_BLOCK_ROWS, BLOCK_CELLS // max(cells_per_row, 1))
    for start in range(0, count, step):
        stop_if_abandoned()
        yield slice(start, min(start + step, count))


def distance_blocks(rows: Floats, lifted_centres: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield runs of `rows` (m, d) with their squared distances (run, n), free to overwrite."""
    lifted = lift_rows(rows)
    for run in row_blocks(len(rows), lifted_centres.shape[1]):
        yield run, lifted[run] @ lifted_centres


def nearest_centres(rows: Floats, centres: Floats) -> IntArray:
    """The index of the centre (n, d) that is closest to each row (m, d)."""
    nearest = np.empty(len(rows), np.int64)
    for run, block in distance_blocks(rows, lift_centres(centres)):
        nearest[run] = block.argmin(axis=1)
    return nearest
