"""The GM(1,1,t) network: a four-layer network whose output is the grey response X(t).

    L2  s = 1 / (1 + e^(-W11 t))                   W11 = a
    L3  W21 s, W22 s, W23 s                        W21 = -x0, W22 = 2u/a, W23 = -2b/a²
    L4  their sum, weighted by 1 + e^(-a t), less a threshold

Its three free weights are a, b and u in other coordinates. Steps are taken in a, b and u, because
W22 and W23 are infinite at a = 0 and steps in them stall near it.
"""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.descent import Rprop
from app.engine.forecast.batch import Batch, ratio
from app.engine.forecast.grey import decay_terms
from app.infra.abandonment import stop_if_abandoned

# Each round of this many epochs starts afresh from the best point so far.
ROUND = 20
# As shares of the error at the start of a round.
FIRST_STEP = 0.01
LARGEST_STEP = 0.5


@dataclass(frozen=True)
class Training:
    coefficients: FloatArray  # (S, 3): a, b, u at the least error seen
    loss: FloatArray  # (S,)
    epochs: IntArray  # (S,): the steps taken before the goal or the limit


def train(batch: Batch, start: FloatArray, goals: FloatArray, max_epochs: int) -> Training:
    """Lower the mean squared error of X(t) by Rprop, each series until it meets its own goal."""
    current, best = start.copy(), start.copy()
    errors, slopes = errors_and_slopes(batch, current)
    least = (errors**2).sum(axis=1) / batch.lengths
    epochs = np.zeros(len(start), dtype=np.int64)
    for epoch in range(max_epochs):
        stop_if_abandoned()
        learning = least > goals
        if not learning.any():
            break
        epochs += learning
        if epoch % ROUND == 0:
            current = best.copy()
            errors, slopes = errors_and_slopes(batch, current)
            axes = _independent_axes(slopes) * np.linalg.norm(errors, axis=1)[:, None, None]
            rprop = Rprop(current, FIRST_STEP, LARGEST_STEP)
        gradient = np.matvec(slopes, errors)
        current -= np.matvec(axes, rprop.step(np.vecmat(gradient, axes)))
        errors, slopes = errors_and_slopes(batch, current)
        loss = (errors**2).sum(axis=1) / batch.lengths
        better = learning & (loss < least)
        best[better], least[better] = current[better], loss[better]
    return Training(best, least, epochs)


def errors_and_slopes(batch: Batch, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The errors (S, T) of X(t) = x0 g0 + u t g1 + b t² g2, and its slopes (S, 3, T) in a, b, u.

    The g are `decay_terms(a t)`, with g0' = -g0, g1' = g2 - g1 and g2' = 2 g3 - g2.
    """
    a, b, u = coefficients.T[:, :, None]
    first, t = batch.values[:, :1], np.arange(batch.width) * batch.observed
    g0, g1, g2, g3 = decay_terms(a * t)
    by_u, by_b = t * g1, t * t * g2
    output = first * g0 + u * by_u + b * by_b
    by_a = t * (u * t * g2 + 2 * b * t * t * g3 - output)
    errors = (output - batch.values.cumsum(axis=1)) * batch.observed
    return errors, np.stack([by_a, by_b, by_u], axis=1)


def _independent_axes(slopes: FloatArray) -> FloatArray:
    """(S, 3, 3): columns are moves of a, b, u that change the output by 1, in unrelated ways.

    The three coefficients nearly stand in for each other, so steps along their own axes zigzag
    in a narrow valley.
    """
    sizes = np.linalg.norm(slopes, axis=2, keepdims=True)
    unit = ratio(slopes, sizes)
    strengths, directions = np.linalg.eigh(unit @ unit.mT)
    return ratio(directions / np.sqrt(np.abs(strengths[:, None]) + 1e-9), sizes)


def weights(coefficients: FloatArray, first: FloatArray) -> dict[str, FloatArray]:
    """The network's weights, each (S,). W22 and W23 are not finite at a = 0."""
    a, b, u = coefficients.T
    with np.errstate(all="ignore"):
        return {"w11": a, "w21": -first, "w22": 2 * u / a, "w23": -2 * b / a**2}
