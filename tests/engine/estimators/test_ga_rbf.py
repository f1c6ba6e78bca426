import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from app.engine.estimators.gaussian_layer import RIDGE, GaussianSurface, Nodes
from app.infra.errors import InvalidInputError


@pytest.fixture
def example():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2))
    nodes = Nodes(
        rng.normal(size=(1, 3, 2)), rng.normal(0, 0.2, (1, 3)), rng.normal(0, 0.2, (1, 2))
    )
    return X, np.sin(X), nodes


def by_hand(X, y, nodes):
    """The best output weights by scikit-learn, their squared error and their penalty."""
    centres, widths, scales = nodes.centres[0], *(np.exp(part[0]) for part in nodes[1:])
    distances = (((X[:, None] - centres) * scales) ** 2).sum(axis=2)
    design = np.column_stack([np.exp(-distances / (2 * widths**2)), np.ones(len(X))])
    ridge = Ridge(RIDGE * len(X), fit_intercept=False).fit(design, y)
    error = np.sum((ridge.predict(design) - y) ** 2)
    return ridge.coef_, error, ridge.alpha * np.sum(ridge.coef_**2)


def test_solved_weights_and_errors_match_scikit_learn(example):
    X, y, nodes = example
    surface = GaussianSurface(X, y)
    weights, error, penalty = by_hand(X, y, nodes)

    assert_allclose(surface.solve_and_differentiate(nodes)[0][0], weights, atol=1e-4)
    assert_allclose(surface.solved_errors(nodes), error + penalty, rtol=1e-4)
    assert_allclose(surface.errors(nodes, weights[None]), error, rtol=1e-4)


@pytest.mark.parametrize("part", Nodes._fields)
def test_gradient_matches_finite_differences(example, part):
    X, y, nodes = example
    gradient = getattr(GaussianSurface(X, y).solve_and_differentiate(nodes)[1], part)
    values = getattr(nodes, part)
    direction = np.random.default_rng(1).normal(size=values.shape)
    ahead, behind = (
        sum(by_hand(X, y, nodes._replace(**{part: values + step * direction}))[1:]) / 2
        for step in (1e-5, -1e-5)
    )

    assert np.vdot(gradient, direction) == pytest.approx((ahead - behind) / 2e-5, rel=1e-3)


def test_search_and_polish_each_improve_on_k_means(friedman_rmse):
    k_means = friedman_rmse("ga_rbf", generations=0)
    searched = friedman_rmse("ga_rbf", generations=30, epochs=0)
    polished = friedman_rmse("ga_rbf", generations=30)

    assert polished < 1.25 < searched < k_means


def test_resists_noise(noisy_rmse):
    assert noisy_rmse("ga_rbf") < 1.15


def test_the_cement_papers_model_is_the_fittest_individual(train):
    X = np.random.default_rng(0).uniform(10, 400, (60, 8))
    y = X[:, :1] / 10 + 30
    fit = train("ga_rbf", X, y, evolve="all", scaling="minmax", selection="roulette", hidden=6)
    scaled_misses = (fit.estimator.predict(X) - y) / (np.ptp(y) / 2)
    fitness = fit.curves["fitness_by_generation"][1]

    assert 1 / (1 + np.sum(scaled_misses**2)) == pytest.approx(fitness.max(), rel=1e-4)
    assert fitness[-1] > 1.5 * fitness[0]


@pytest.mark.parametrize("evolve", ["scales", "all"])
def test_a_search_too_large_for_memory_is_refused(train, evolve):
    X = np.random.default_rng(0).normal(size=(100, 200))

    with pytest.raises(InvalidInputError, match="population"):
        train("ga_rbf", X, X[:, :1], evolve=evolve, hidden=100, population=1_000)
