import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process.kernels import RBF, Matern

from app.engine.estimators import rbf
from app.engine.estimators.contract import no_progress
from app.engine.estimators.rbf.evidence import Evidence
from app.engine.estimators.rbf.ramps import Ramps


def fit(X, y, **settings):
    return rbf.fit(X, y[:, None], rbf.RbfParams(**settings), np.random.default_rng(0), no_progress)


def evidence(outputs):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(30, 2)), rng.integers(2, size=30)])
    y = rng.normal(size=(30, 1)) if outputs == 1 else np.eye(outputs)[np.arange(30) % outputs]
    ramps = Ramps.fit(X)
    found = Evidence(X, ramps, ramps.heights(X), y, 30)
    return found, rng.normal(size=found.size) / 2, X, ramps.heights(X), y


@pytest.mark.parametrize("gaussian", [False, True])
def test_the_loss_is_the_negative_log_density_of_a_gaussian_process(gaussian):
    found, u, X, heights, y = evidence(1)
    shape = found.shape(u, gaussian)
    kernel = RBF(np.sqrt(3)) if gaussian else Matern(np.sqrt(3), nu=1.5)
    terms = np.hstack([X, heights - heights.mean(axis=0)])
    covariance = shape.amplitude * kernel(heights @ shape.embedding) + shape.noise * np.eye(30)
    covariance += terms * shape.variances @ terms.T
    density = multivariate_normal(cov=covariance).logpdf((y[:, 0] - y.mean()) / y.std())

    expected = u @ u / 2 - density - 15 * np.log(2 * np.pi)
    assert found.loss_and_gradient(u, gaussian)[0] == pytest.approx(expected)


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
def test_the_gradient_matches_finite_differences(outputs, gaussian):
    found, u, *_ = evidence(outputs)
    expected = approx_fprime(u, lambda at: found.loss_and_gradient(at, gaussian)[0], 1e-6)

    assert_allclose(found.loss_and_gradient(u, gaussian)[1], expected, atol=1e-3)


def test_comes_close_to_the_noise_despite_irrelevant_columns():
    X, y = make_friedman1(1300, 10, noise=1, random_state=0)
    answers = fit(X[:300], y[:300]).estimator.predict(X[300:])[:, 0]

    assert np.sqrt(np.mean((answers - y[300:]) ** 2)) < 1.2


def test_a_smooth_surface_gets_gaussian_units_and_a_kink_does_not():
    X = np.random.default_rng(0).uniform(-1, 1, size=(150, 2))

    assert fit(X, np.sin(3 * X[:, 0] * X[:, 1])).tuned["units"] == "gaussian"
    assert fit(X, np.abs(X[:, 0] - X[:, 1])).tuned["units"] == "matern"


def test_finds_the_telling_column_among_more_than_it_can_use():
    X = np.random.default_rng(0).normal(size=(200, 300))
    fitted = fit(X[:100], X[:100, 250], centres=20)

    assert fitted.tuned["centres"] == 20
    assert_allclose(fitted.estimator.predict(X[100:])[:, 0], X[100:, 250], atol=0.2)
