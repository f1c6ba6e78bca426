from itertools import permutations

import numpy as np
import pytest

from app.engine.explanations import fixed_orders, shapley_values


@pytest.mark.parametrize("features", [1, 4])
def test_values_match_all_orders_for_pairwise_interactions(features):
    rng = np.random.default_rng(0)
    pairs, row, reference = rng.normal(size=(features, features)), *rng.normal(size=(2, features))

    def model(X):
        return ((X @ pairs) * X + np.sin(X)).sum(axis=1, keepdims=True)

    exact, orders = np.zeros(features), list(permutations(range(features)))
    for order in orders:
        mixed = reference[None].copy()
        for j in order:
            before, mixed[0, j] = model(mixed).item(), row[j]
            exact[j] += (model(mixed).item() - before) / len(orders)
    rows = row[None]
    _, found = shapley_values(
        model, rows, reference, model(rows), np.array([0]), fixed_orders(features)
    )

    assert found[0] == pytest.approx(exact)
