import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import no_progress


@pytest.fixture
def train():
    def train(name, X, y, **settings):
        algorithm = ESTIMATORS[name]
        rng = np.random.default_rng(0)
        return algorithm.fit(X, y, algorithm.params(**settings), rng, no_progress)

    return train


@pytest.fixture
def friedman_rmse(train):
    """Test RMSE on Friedman's first problem, where noise alone gives 1 and a line gives 2.6."""
    X, y = make_friedman1(1_800, 10, noise=1, random_state=5)

    def friedman_rmse(name, **settings):
        estimator = train(name, X[:800], y[:800, None], **settings).estimator
        return np.sqrt(np.mean((estimator.predict(X[800:])[:, 0] - y[800:]) ** 2))

    return friedman_rmse


@pytest.fixture
def noisy_rmse(train):
    """Test RMSE on 200 rows by 30 columns, 28 of them useless. Noise gives 1 and the mean 1.22."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(1_200, 30))
    y = (X[:, :1] + X[:, 1:2]) / 2 + rng.normal(size=(1_200, 1))

    def noisy_rmse(name, **settings):
        estimator = train(name, X[:200], y[:200], **settings).estimator
        return np.sqrt(np.mean((estimator.predict(X[200:]) - y[200:]) ** 2))

    return noisy_rmse
