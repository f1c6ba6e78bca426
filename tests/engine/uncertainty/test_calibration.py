import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.engine.uncertainty.calibration import TemperatureScaling


@pytest.mark.parametrize("power", [0.4, 1, 2.5])
def test_distorted_probabilities_are_restored(power):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([3, 3, 3], size=20_000)
    distorted = truth**power * [1, 1.5, 1]
    distorted /= distorted.sum(axis=1, keepdims=True)
    calibration = TemperatureScaling.fit(distorted, rng.multinomial(1, truth).astype(float), 1e-8)

    assert_allclose(calibration.apply(distorted), truth, atol=0.03)


@pytest.mark.parametrize("rows", [0, 100])
def test_certainty_is_never_claimed(rows):
    y = np.eye(2)[np.arange(rows) % 2]
    answers = TemperatureScaling.fit(y, y, 1e-3).apply(np.eye(2))

    assert ((answers > 0) & (answers < 1)).all()
    assert_allclose(answers, np.eye(2), atol=0.01)
