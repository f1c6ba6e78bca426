"""Bounded samples: of rows to tune on, and of a curve's points to keep."""

import numpy as np
from numpy.typing import ArrayLike

from app.engine.arrays import FloatArray, IntArray

CURVE_POINTS = 300


def sample_rows(count: int, limit: int, rng: np.random.Generator) -> IntArray:
    """All of `count` row indices, or a random `limit` of them, in ascending order."""
    if count <= limit:
        return np.arange(count)
    return np.sort(rng.choice(count, limit, replace=False))


def step_curve(values: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Values against their step, counted from 0 and thinned evenly; both ends are kept."""
    heights = np.asarray(values, np.float64)
    steps = np.linspace(0, len(heights) - 1, min(len(heights), CURVE_POINTS)).round()
    return steps, heights[steps.astype(np.int64)]
