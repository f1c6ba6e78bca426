"""Shapley values by a fixed set of orders, against one reference row."""

from collections.abc import Callable

import numpy as np

from app.engine.arrays import FloatArray, IntArray

# Model evaluations that one row's explanation aims at.
EVALUATIONS = 256
MAX_PAIRS = 12
BLOCK_CELLS = 1_000_000


def fixed_orders(features: int) -> IntArray:
    """(orders, features): the turn at which each feature joins.

    Every order comes with its reverse, which makes the values exact for a model whose features
    interact at most in pairs.
    """
    pairs = min(max(EVALUATIONS // (2 * features), 1), MAX_PAIRS)
    rng = np.random.default_rng(0)
    turns = np.array([rng.permutation(features) for _ in range(pairs)])
    return np.vstack([turns, features - 1 - turns])


def shapley_values(
    predict: Callable[[FloatArray], FloatArray],
    rows: FloatArray,
    reference: FloatArray,
    served: FloatArray,
    outputs: IntArray,
    orders: IntArray,
) -> tuple[FloatArray, FloatArray]:
    """Split each row's distance from the `reference` (f,) among its features.

    `predict` maps rows (m, f) to outputs (m, k), `served` is its answer for `rows`, and `outputs`
    (m,) picks the one to explain. Gives bases (m,) and contributions (m, f). Along each order the
    steps run from the base to the served output, so the contributions add up to the difference.
    """
    count, features = rows.shape
    bases = predict(reference[None])[0, outputs]
    # joined[o, s, j]: in order o, feature j has the row's own value after s + 1 turns.
    joined = orders[:, None, :] <= np.arange(features - 1)[:, None]
    contributions = np.empty(rows.shape)
    block = max(1, BLOCK_CELLS // max(joined.size, 1))
    for start in range(0, count, block):
        part = np.arange(start, min(start + block, count))
        path = np.empty((len(part), len(orders), features + 1))
        path[..., 0] = bases[part, None]
        path[..., -1] = served[part, outputs[part], None]
        if features > 1:
            mixed = np.where(joined, rows[part, None, None, :], reference)
            answers = predict(mixed.reshape(-1, features)).reshape(*mixed.shape[:3], -1)
            path[..., 1:-1] = answers[np.arange(len(part)), :, :, outputs[part]]
        steps = np.take_along_axis(np.diff(path), orders[None], axis=2)
        contributions[part] = steps.mean(axis=1)
    return bases, contributions
