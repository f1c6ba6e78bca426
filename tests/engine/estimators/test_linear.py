import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict


def classes(count, rows, strength=1.0):
    rng = np.random.default_rng(count)
    X = rng.normal(size=(rows, 5))
    labels = (strength * X[:, :count] + rng.gumbel(size=(rows, count))).argmax(axis=1)
    return X, labels, np.eye(count)[labels]


def logistic(count, penalty):
    # scikit-learn gives two classes one logit, twice the size of either of ours.
    return LogisticRegression(C=(2 if count == 2 else 1) / penalty, tol=1e-8)


@pytest.mark.parametrize(("n", "d"), [(30, 4), (12, 20)], ids=["tall", "wide"])
def test_ridge_and_its_left_out_error_match_refitting(train, n, d):
    rng = np.random.default_rng(7)
    X = rng.normal(3, size=(n, d))
    y = X[:, :1] + rng.normal(size=(n, 1))
    fit = train("linear", X, y, scaling="none")
    oracle = Ridge(alpha=fit.tuned["penalty"])
    left_out = cross_val_predict(oracle, X, y[:, 0], cv=LeaveOneOut())

    assert_allclose(fit.estimator.predict(X + 1)[:, 0], oracle.fit(X, y[:, 0]).predict(X + 1))
    assert_allclose(
        fit.curves["error_by_penalty"][1].min(), np.sqrt(np.mean((left_out - y[:, 0]) ** 2))
    )


def test_recovers_an_exact_line_from_collinear_columns(train):
    x = np.arange(50.0)[:, None]
    estimator = train("linear", np.hstack([x, 2 * x]), 3 * x + 1).estimator

    assert_allclose(estimator.predict(np.array([[100.0, 200]])), 301, rtol=1e-5)


@pytest.mark.parametrize("count", [2, 3])
def test_logistic_and_its_left_out_loss_match_scikit_learn(train, count):
    X, labels, y = classes(count, 60)
    fit = train("linear", X, y, penalty=2, scaling="none")
    oracle = logistic(count, 2)
    left_out = cross_val_predict(oracle, X, labels, cv=LeaveOneOut(), method="predict_proba")

    assert_allclose(fit.estimator.predict(X), oracle.fit(X, labels).predict_proba(X), atol=1e-3)
    assert_allclose(fit.curves["error_by_penalty"][1], log_loss(labels, left_out), rtol=0.03)


def test_the_penalty_grows_as_the_signal_fades(train):
    fits = [train("linear", *classes(2, 200, strength)[::2]) for strength in (5, 0.5, 0)]
    strong, weak, none = (fit.tuned["penalty"] for fit in fits)

    assert strong < weak < none
