"""Makes class probabilities mean what they say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import FloatArray

# Standard deviations of the priors that hold a calibration from few rows near "no change".
LOG_POWER_SPREAD = 0.25
BIAS_SPREAD = 0.1
MAX_LOG_POWER = 3.0
SCALING_STEPS = 30


def smoothed(probabilities: FloatArray, floor: float) -> FloatArray:
    """Lift probabilities (..., k) off 0 and 1 by adding `floor` to each class."""
    classes: int = probabilities.shape[-1]
    return (probabilities + floor) / (1 + classes * floor)


def tilted(probabilities: FloatArray, odds: FloatArray) -> FloatArray:
    """Probabilities (..., k) with each class's odds multiplied by its factor in `odds` (k,)."""
    scaled = probabilities * odds
    return np.asarray(scaled / scaled.sum(axis=-1, keepdims=True))


def matching_odds(probabilities: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    """(k,) the tilt after which probabilities average as one-hot y does; both are (m, k).

    It is found by iterative proportional fitting. Rows count by their `weights` (m,).
    """
    floor, odds = 0.5 / weights.sum(), np.ones(y.shape[1])
    shares = smoothed(np.average(y, axis=0, weights=weights), floor)
    for _ in range(SCALING_STEPS):
        now = np.average(tilted(probabilities + 1e-12, odds), axis=0, weights=weights)
        odds *= shares / smoothed(now, floor)
    return odds


def probability_floor(row_count: int, class_count: int) -> float:
    """So many rows can't show that a class is rarer than a fraction of one row."""
    return 0.2 / (row_count * class_count)


@dataclass(frozen=True)
class TemperatureScaling:
    """q_c ∝ exp(bias_c) (p_c + floor)^power, then smoothed by the floor again."""

    power: float
    bias: FloatArray  # (k,)
    floor: float

    @classmethod
    def fit(cls, probabilities: FloatArray, y: FloatArray, floor: float) -> Self:
        """The most probable calibration, given held-out probabilities and one-hot y, both (m, k).

        With no rows it changes nothing but the floor.
        """
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        logs = np.log(probabilities + floor)
        precision = np.r_[LOG_POWER_SPREAD, np.full(y.shape[1], BIAS_SPREAD)] ** -2.0

        def loss_and_gradient(theta: FloatArray) -> tuple[float, FloatArray]:
            sharpened = np.exp(theta[0]) * logs
            log_q = log_softmax(sharpened + theta[1:], axis=1)
            error = np.exp(log_q) - y
            gradient = np.r_[np.vdot(error, sharpened), error.sum(axis=0)] + precision * theta
            return precision @ theta**2 / 2 - np.vdot(y, log_q), gradient

        theta = np.zeros(len(precision))
        if len(y):
            bounds = [(-MAX_LOG_POWER, MAX_LOG_POWER)] + [(None, None)] * y.shape[1]
            theta = minimize(loss_and_gradient, theta, jac=True, bounds=bounds).x
        return cls(float(np.exp(theta[0])), theta[1:], floor)

    def apply(self, probabilities: FloatArray) -> FloatArray:
        """Map (m, k) to (m, k), strictly between 0 and 1."""
        odds = (probabilities + self.floor) ** self.power * np.exp(self.bias)
        return smoothed(odds / odds.sum(axis=1, keepdims=True), self.floor)
