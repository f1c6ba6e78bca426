import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from app.engine.estimators.scaling import Scaling


def test_minmax_matches_matlabs_mapminmax_and_does_not_clip():
    scaling = Scaling.fit(np.array([[1.0], [2], [4]]), "minmax")

    assert_allclose(scaling.apply(np.array([[1.0], [2], [4], [5]]))[:, 0], [-1, -1 / 3, 1, 5 / 3])


@pytest.mark.parametrize(
    ("method", "oracle"),
    [("standard", StandardScaler), ("auto", StandardScaler), ("unit", MinMaxScaler)],
)
def test_matches_scikit_learn(method, oracle):
    X = np.random.default_rng(0).normal(5, [1, 100], (30, 2))

    assert_allclose(Scaling.fit(X, method).apply(X), oracle().fit_transform(X), atol=1e-12)


def test_a_rare_level_lies_no_further_out_than_a_common_one():
    X = np.column_stack([np.arange(100) < 1, np.arange(100) < 50]).astype(float)
    rare, common = np.ptp(Scaling.fit(X, "auto").apply(X), axis=0)

    assert rare == pytest.approx(common)


def test_a_column_that_differs_only_by_rounding_is_constant():
    assert Scaling.fit(np.array([[0.3], [0.1 + 0.2], [0.3]]), "standard").factor == [0]


def test_folding_into_a_layer_changes_no_answer():
    rng = np.random.default_rng(1)
    X, y = rng.normal(9, 4, (20, 3)), rng.normal(70, 10, (20, 1))
    inputs, target = Scaling.fit(X, "minmax"), Scaling.fit_target(y, "minmax")
    weights, bias = rng.normal(size=(3, 1)), rng.normal(size=1)
    raw_weights, raw_bias = target.after(*inputs.before(weights, bias))

    assert_allclose(target.apply(X @ raw_weights + raw_bias), inputs.apply(X) @ weights + bias)
