import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.engine.validation.blending import blend_weights


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_independent_errors_are_weighed_by_their_precision(unit):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(20_000, 1))
    predictions = y + rng.normal(size=(3, *y.shape)) * np.array([1, 2, 30])[:, None, None]
    weights = blend_weights(predictions * unit, y * unit, np.ones(3), 0)

    assert_allclose(weights, [0.8, 0.2, 0], atol=0.01)
    assert weights[2] == 0


def test_the_mixture_that_drew_the_classes_is_recovered():
    rng = np.random.default_rng(0)
    predictions = rng.dirichlet([0.3] * 3, size=(2, 20_000))
    y = rng.multinomial(1, 0.3 * predictions[0] + 0.7 * predictions[1]).astype(float)

    assert_allclose(blend_weights(predictions, y, np.ones(2), 1e-6), [0.3, 0.7], atol=0.02)


def test_a_minor_member_stays_only_if_it_is_cheap():
    rng = np.random.default_rng(0)
    y = np.zeros((20_000, 1))
    predictions = rng.normal(size=(2, *y.shape)) * np.array([1, 4])[:, None, None]

    assert blend_weights(predictions, y, np.array([100.0, 1]), 0)[1] > 0
    assert blend_weights(predictions, y, np.array([1.0, 100]), 0)[1] == 0


@pytest.mark.parametrize("rows", [0, 10])
def test_members_that_nothing_tells_apart_count_alike(rows):
    assert_allclose(blend_weights(np.ones((4, rows, 1)), np.ones((rows, 1)), np.ones(4), 0), 0.25)
