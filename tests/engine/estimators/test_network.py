import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax

from app.engine.estimators.network import ErrorSurface
from app.engine.estimators.scaling import Scaling

pytestmark = [
    pytest.mark.parametrize("columns", [1, 2, 3], ids=["values", "two", "three"]),
    pytest.mark.parametrize("activation", ["tanh", "logistic"]),
]


def example(columns, activation, loss="likelihood", rows=25):
    rng = np.random.default_rng(columns)
    X = rng.normal(size=(rows, 3))
    y = rng.normal(size=(rows, 1)) if columns == 1 else np.eye(columns)[np.arange(rows) % columns]
    surface = ErrorSurface(X, y, hidden=4, activation=activation, loss=loss, dtype=np.float64)
    return X, y, surface, rng.normal(size=surface.size)


def by_hand(X, weights, columns, activation):
    """The network's outputs: a value, the second of two classes' probability, or all of more."""
    first, second = weights[:16].reshape(4, 4), weights[16:].reshape(-1, 5)
    hidden = (np.tanh if activation == "tanh" else expit)(X @ first[:, :3].T + first[:, 3])
    sums = hidden @ second[:, :4].T + second[:, 4]
    return {1: sums, 2: expit(sums), 3: softmax(sums, axis=1)}[columns]


@pytest.mark.parametrize("loss", ["likelihood", "squared"])
def test_gradient_matches_finite_differences(columns, activation, loss):
    *_, surface, weights = example(columns, activation, loss)
    expected = approx_fprime(weights, lambda w: surface.error_and_gradient(w)[0], 1e-7)

    assert_allclose(surface.error_and_gradient(weights)[1], expected, atol=1e-4)


def test_curvature_is_the_hessians_diagonal_where_the_fit_is_exact(columns, activation):
    X, _, _, weights = example(columns, activation)
    y = by_hand(X, weights, columns, activation)
    y = np.hstack([1 - y, y]) if columns == 2 else y
    surface = ErrorSurface(X, y, hidden=4, activation=activation, dtype=np.float64)
    hessian = approx_fprime(weights, lambda w: surface.error_and_gradient(w)[1], 1e-7)

    assert_allclose(surface.curvature(weights), np.diag(hessian), atol=1e-4)


def test_a_population_is_scored_as_its_members_are_across_blocks(columns, activation):
    X, y, surface, weights = example(columns, activation, "squared", rows=17_000)
    population = np.array([weights, -weights, weights / 2])
    targets = y[:, 1:] if columns == 2 else y
    expected = [np.sum((by_hand(X, w, columns, activation) - targets) ** 2) for w in population]

    assert_allclose(surface.squared_errors(population), expected)
    assert_allclose(2 * surface.error_and_gradient(weights)[0], expected[0])


def test_the_exported_network_answers_as_the_trained_one(columns, activation):
    X, y, surface, weights = example(columns, activation)
    inputs = Scaling.fit(X, "minmax")
    network = surface.export(weights, inputs, Scaling.fit(y, "none"))
    expected = by_hand(inputs.apply(X), weights, columns, activation)

    assert_allclose(network.predict(X)[:, -surface.outputs :], expected)


def test_nguyen_widrow_lengths_and_biases(columns, activation):
    surface = example(columns, activation)[2]
    first, _ = surface.layers(surface.nguyen_widrow(np.random.default_rng(0)))
    length = {"tanh": 2, "logistic": 4}[activation] * 0.7 * 4 ** (1 / 3)

    assert_allclose(np.linalg.norm(first[:, :3], axis=1), length)
    assert_allclose(first[:, 3] * np.sign(first[:, 0]), length * np.array([-1, -1 / 3, 1 / 3, 1]))
