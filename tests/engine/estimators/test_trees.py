import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from app.engine.estimators import trees
from app.engine.estimators.contract import no_progress
from app.engine.estimators.trees.boosting import Bins, Booster
from app.engine.estimators.trees.forest import Forest, Tree


def fit(X, y):
    return trees.fit(X, y[:, None], trees.TreesParams(), np.random.default_rng(0), no_progress)


@pytest.mark.parametrize("rows", [1, 20, 1500])
@pytest.mark.parametrize("depth", [1, 4, 8])
def test_exported_trees_agree_with_scikit_learn(rows, depth):
    X, y = make_friedman1(1500, 6, noise=1, random_state=0)
    X = X.astype(np.float32).astype(np.float64)
    learners = [
        DecisionTreeRegressor(max_depth=1 + i % depth, splitter="random", random_state=i)
        for i in range(40)
    ]
    exported = [
        Tree(
            np.column_stack([tree.children_left, tree.children_right]),
            tree.feature,
            tree.threshold,
            tree.value[:, :, 0],
            tree.max_depth,
        )
        for tree in (learner.fit(X[-400:], y[-400:]).tree_ for learner in learners)
    ]
    expected = 3 + sum(learner.predict(X[:rows]) for learner in learners)

    assert_allclose(Forest.from_trees(exported, np.array([3.0])).predict(X[:rows])[:, 0], expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_forest_answers_raw_rows_as_the_booster_did_their_bins(classes):
    X, y = make_friedman1(600, 5, random_state=0)
    y = np.eye(classes)[y.argsort().argsort() * classes // 600]
    bins = Bins.fit(X)
    booster = Booster(bins.codes, y, n_train=400, depth=5, seed=0)
    for _ in range(30):
        booster.grow(stride=1)
    answers = Forest.from_trees(booster.trees(bins.edges), booster.bias).predict(X[400:])

    assert -np.vdot(y[400:], np.log(answers)) == pytest.approx(booster.held_out_loss(), rel=1e-4)


def test_bins_keep_apart_values_that_float32_would_merge():
    X = 1e9 + np.spacing(1e9) * np.arange(9.0)[:, None]
    bins = Bins.fit(X)

    assert_array_equal(bins.codes[:, 0], np.arange(9))
    assert_array_equal(bins.edges[0].searchsorted(X[:, 0]), np.arange(9))


def test_is_more_accurate_than_default_histogram_boosting_in_any_unit():
    X, y = make_friedman1(1400, 8, noise=1, random_state=0)
    peer = HistGradientBoostingRegressor(random_state=0).fit(X[:400], y[:400]).predict(X[400:])
    own = fit(X[:400], y[:400] * 1e-12).estimator.predict(X[400:])[:, 0] * 1e12

    assert np.mean((own - y[400:]) ** 2) < np.mean((peer - y[400:]) ** 2)


def test_stops_early_on_noise():
    rng = np.random.default_rng(0)

    assert fit(rng.normal(size=(300, 5)), rng.normal(size=300)).tuned["rounds"] < 30
