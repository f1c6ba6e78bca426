import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.engine.estimators.contract import no_progress
from app.engine.estimators.descent import DescentParams, Rprop, descend
from app.engine.estimators.network import ErrorSurface
from app.infra.errors import InvalidInputError


@pytest.fixture
def surface():
    X = np.linspace(-1, 1, 40)[:, None]
    return ErrorSurface(X, np.sin(3 * X), hidden=5, dtype=np.float64)


def train(surface, **settings):
    start = surface.nguyen_widrow(np.random.default_rng(1))
    return start, descend(surface, start, DescentParams(**settings), no_progress)


def test_rprop_steps_as_trainrp_does():
    rprop = Rprop(np.zeros(1))
    steps = [rprop.step(np.array([slope]))[0] for slope in (3.0, 1e-9, -5.0, -5.0, 0.0, 2.0)]

    assert_allclose(steps, [0.07, 0.084, -0.042, -0.0504, 0, 0.0504])


def test_rprop_steps_stop_growing_at_fifty():
    rprop = Rprop(np.zeros(1))

    assert max(rprop.step(np.ones(1))[0] for _ in range(100)) == 50


def test_gradient_descent_follows_the_mean_gradient(surface):
    start, descent = train(surface, optimizer="gradient_descent", epochs=1, weight_decay=0)

    assert_allclose(descent.weights, start - 0.1 * surface.error_and_gradient(start)[1] / 40)


def test_stops_at_the_first_epoch_that_meets_the_goal(surface):
    _, descent = train(surface, goal=0.001, epochs=10_000, weight_decay=0)

    assert descent.losses[-1] <= 0.001 < min(descent.losses[:-1])
    assert descent.losses[-1] == pytest.approx(
        surface.squared_errors(descent.weights[None])[0] / 40
    )


def test_a_fixed_decay_ends_where_it_balances_the_gradient(surface):
    _, descent = train(surface, weight_decay=2, epochs=1_500)
    gradient = surface.error_and_gradient(descent.weights)[1]

    for slopes, weights in zip(*map(surface.layers, (gradient, descent.weights)), strict=True):
        assert_allclose(slopes[:, :-1], -2 * weights[:, :-1], atol=0.02)


@pytest.mark.parametrize("rate", [2, 100])
def test_too_high_a_rate_still_descends(surface, rate):
    settings = {"optimizer": "gradient_descent", "weight_decay": 0}
    _, gentle = train(surface, **settings)
    _, rash = train(surface, **settings, learning_rate=rate)

    assert rash.losses[-1] < gentle.losses[-1] < gentle.losses[0] / 2


def test_an_overflow_is_an_error():
    X = np.linspace(-1, 1, 40)[:, None]
    with pytest.raises(InvalidInputError, match="overflowed"):
        train(ErrorSurface(X, 1e30 * X, hidden=5))
