"""Whether the target's relation to the inputs moves with time, and where its level stands now.

`periods` (n,) codes each row's time from 0, the earliest, upwards.
"""

import numpy as np
from scipy.special import fdtrc

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.classes import softmax
from app.engine.estimators.linear import left_over, solve_layer
from app.engine.estimators.sampling import sample_rows
from app.engine.ranks import standard_scores
from app.engine.uncertainty.calibration import matching_odds

MAX_ROWS = 5000
CHANCE = 0.005
# Of the variance that the inputs leave. Less is not worth giving up rows for, however certain.
LEAST_SHARE = 0.01
# What is left of a period's weight one period later: from only the latest to all alike.
DECAYS = (0.0, 0.5, 0.8, 1.0)


def drift_share(X: FloatArray, y: FloatArray, periods: IntArray) -> float:
    """The share of a linear fit's errors that a level and a slope for each period explain.

    X (n, d) is finite. Gives 0 unless an F-test finds the levels, or both, beyond chance.
    """
    rows = sample_rows(len(y), MAX_ROWS, np.random.default_rng(0))
    inputs, marks = standard_scores(X[rows]), _marks(periods[rows])
    # One column stands for the classes: the contrast in which periods differ the most.
    centred = y[rows] - y[rows].mean(axis=0)
    goal = centred @ np.linalg.svd(marks.T @ centred)[2][0]
    # Weights learned within periods owe nothing to an input that drifts along with the target.
    within = np.column_stack([inputs, goal])
    within -= marks @ (marks.T @ within / marks.sum(axis=0)[:, None])
    fitted = inputs @ solve_layer(within[:, :-1], within[:, -1:]).weights
    pooled = inputs @ solve_layer(inputs, goal[:, None]).weights
    plain, plain_spare = left_over(np.column_stack([np.ones(len(goal)), fitted, pooled]), goal)
    shares = [0.0]
    for extra in (marks, np.hstack([marks, marks * fitted])):
        left, spare = left_over(np.hstack([extra, fitted, pooled]), goal)
        if 0 < spare < plain_spare and plain > 1e-12 * (goal @ goal):
            ratio = (plain - left) / (plain_spare - spare) / max(left / spare, 1e-300)
            share = 1 - (left / spare) / (plain / plain_spare)
            shares += [share] * bool(fdtrc(plain_spare - spare, spare, ratio) < CHANCE)
    return max(shares) if max(shares) > LEAST_SHARE else 0.0


def at_recent_level(
    X: FloatArray, y: FloatArray, periods: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The target to learn, and factors (k,) for the odds: a value can be moved, a class can't."""
    periods = np.unique(periods, return_inverse=True)[1]
    if not periods.any():
        return y, np.ones(y.shape[1])
    rows = np.union1d(
        sample_rows(len(y), MAX_ROWS, np.random.default_rng(0)),
        np.unique(periods, return_index=True)[1],
    )
    marks, inputs = _marks(periods[rows]), standard_scores(X[rows])
    sizes = marks.sum(axis=0)
    if y.shape[1] > 1:
        layer = solve_layer(np.column_stack([inputs, np.zeros(len(rows))]), y[rows])
        chances = softmax(inputs @ layer.weights[:-1] + layer.bias)
        weights = _recency(marks.T @ (y[rows] - chances) / sizes[:, None], sizes)
        return y, matching_odds(chances, y[rows], marks @ weights)
    # Scaled up, so that the penalty which suits the inputs barely shrinks the levels.
    scale = 2 * np.sqrt(len(sizes))
    levels = scale * solve_layer(np.hstack([scale * marks, inputs]), y[rows]).weights[: len(sizes)]
    recent = np.average(levels, axis=0, weights=sizes * _recency(levels, sizes))
    return y + recent - levels[periods], np.ones(1)


def _recency(levels: FloatArray, sizes: FloatArray) -> FloatArray:
    """The weight of a row in each period, by the decay that best foretells the levels (t, k)."""
    ages = np.subtract.outer(np.arange(len(sizes)), np.arange(len(sizes)))

    def error(decay: float) -> float:
        weights = np.tril(decay ** np.abs(ages)) * sizes
        means = weights @ levels / weights.sum(axis=1, keepdims=True)
        # A few periods can't show that the latest change will pass, so long memory must earn it.
        return float(
            ((means[1:-1] - levels[2:]) ** 2).sum() * (1 + 2 * decay / max(len(sizes) - 2, 1))
        )

    return np.asarray(min(DECAYS, key=error) ** ages[-1], dtype=np.float64)


def _marks(periods: IntArray) -> FloatArray:
    return np.asarray(periods[:, None] == np.unique(periods), dtype=np.float64)
