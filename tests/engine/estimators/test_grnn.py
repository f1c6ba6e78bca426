import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from app.engine.estimators.grnn_spreads import SpreadSearch


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(40, 3))
    return X, np.sin(4 * X[:, :1]) + rng.normal(scale=0.3, size=(40, 1))


def double_loop(X, y, queries, spread):
    answers = []
    for query in queries:
        weights = [0.5 ** (math.dist(query, row) / spread) ** 2 for row in X]
        answers.append(sum(w * target for w, target in zip(weights, y, strict=True)) / sum(weights))
    return np.array(answers)


def test_matches_matlabs_newgrnn(train):
    X, y = np.array([[1.0], [2], [3]]), np.array([[2.0], [4.1], [5.9]])
    estimator = train("grnn", X, y, spread=1, scaling="none").estimator

    # MATLAB rounds sqrt(ln 2) to 0.8326, which moves the fifth decimal.
    assert_allclose(estimator.predict(np.array([[1.5]])), 3.366624, atol=1e-4)


def test_matches_a_double_loop(train, sample):
    X, y = sample
    estimator = train("grnn", X, y, spread=0.3, scaling="none").estimator

    assert_allclose(estimator.predict(X + 0.1), double_loop(X, y, X + 0.1, 0.3), rtol=1e-10)


def test_blocks_of_queries_and_units_add_up_to_the_whole_formula(train):
    X = np.random.default_rng(0).uniform(size=(2_500, 2))
    weights = 0.5 ** (cdist(X[:150], X) / 0.03) ** 2
    estimator = train("grnn", X, X[:, :1], spread=0.03, scaling="none").estimator

    assert_allclose(estimator.predict(X[:150])[:, 0], weights @ X[:, 0] / weights.sum(axis=1))


def test_a_list_of_spreads_is_judged_by_leaving_each_row_out(train, sample):
    X, y = sample
    spreads = [0.05, 0.25, 2.0]
    misses = [
        [double_loop(np.delete(X, i, 0), np.delete(y, i), X[[i]], s) - y[i] for i in range(40)]
        for s in spreads
    ]
    fit = train("grnn", X, y, spread=spreads, scaling="none")
    by_training = train("grnn", X, y, spread=spreads, scaling="none", choose_by="training_error")

    expected = np.sqrt(np.mean(np.square(misses), axis=(1, 2)))
    assert_allclose(fit.curves["error_by_spread"], [spreads, expected], rtol=1e-5)
    assert fit.tuned["spread"] == 0.25
    assert by_training.tuned["spread"] == 0.05


@pytest.mark.parametrize("distance", [20, 1e4, 1e100])
def test_a_far_query_takes_the_nearest_rows_value(train, distance):
    X, y = np.array([[1.0], [2], [3]]), np.array([[2.0], [4.1], [5.9]])
    estimator = train("grnn", X, y, spread=0.3, scaling="none").estimator

    assert_allclose(estimator.predict(np.array([[-distance], [distance]])), [[2.0], [5.9]])


@pytest.mark.parametrize("classes", [False, True])
def test_the_spreads_gradient_matches_finite_differences(sample, classes):
    X, y = sample
    y = np.eye(3)[np.digitize(y[:, 0], [0, 0.7])] if classes else y
    search = SpreadSearch(X - X.mean(axis=0), y, np.random.default_rng(0))
    at = np.log([0.2, 0.4, 0.3, 1.2])
    slopes = [approx_fprime(at, lambda s: search.loss_and_gradient(s)[0], h) for h in (0.01, -0.01)]

    assert_allclose(search.loss_and_gradient(at)[1], np.mean(slopes, axis=0), atol=0.01)


def test_own_spreads_fit_friedmans_problem_and_resist_noise(friedman_rmse, noisy_rmse):
    assert friedman_rmse("grnn") < 1.8
    assert noisy_rmse("grnn") < 1.15


def test_merged_units_answer_nearly_as_all_rows_do(train):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1_500, 2))
    y = X[:, :1] + rng.normal(scale=0.2, size=(1_500, 1))
    whole, merged = (train("grnn", X, y, spread=0.5, max_units=limit) for limit in (1_500, 200))

    assert merged.tuned["units"] <= 200
    assert_allclose(merged.estimator.predict(X), whole.estimator.predict(X), atol=0.02)


def test_memory_stays_far_below_rows_squared(train):
    X = np.random.default_rng(0).normal(size=(6_000, 2))
    tracemalloc.start()
    train("grnn", X, X[:, :1], spread=0.3).estimator.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 8 * len(X) ** 2 / 20
