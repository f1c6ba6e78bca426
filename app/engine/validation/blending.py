"""How much each member of a blend counts, judged by its out-of-fold predictions."""

from collections.abc import Callable

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.uncertainty.calibration import probability_floor, smoothed

# Weights are drawn towards equal, as if each member had won this many rows outright. On a small
# table, the member that looks best often owes it to luck.
PRIOR_ROWS = 1.0
# To stay, a member needs the first weight, plus the second times its share of the serving cost.
LEAST_WEIGHT = 0.03
WEIGHT_PER_COST = 0.07

# Maps weights to the held-out rows' negative log likelihood and its gradient.
Objective = Callable[[FloatArray], tuple[float, FloatArray]]


def held_out_loss(predictions: FloatArray, y: FloatArray) -> float:
    """Root mean squared error for y (m, 1); log loss for one-hot y (m, k)."""
    if y.shape[1] == 1:
        return float(np.sqrt(np.mean((predictions - y) ** 2)))
    floor = probability_floor(*y.shape)
    return float(-np.log(np.sum(smoothed(predictions, floor) * y, axis=1)).mean())


def blend_weights(
    predictions: FloatArray, y: FloatArray, costs: FloatArray, floor: float
) -> FloatArray:
    """Weights (members,) that sum to 1, from predictions (members, m, k) of y (m, k).

    They are the most probable ones under a Dirichlet prior. Members that don't earn their
    serving `costs` are dropped one at a time, and get 0. With no rows, all count alike.
    """
    kept = np.arange(len(predictions))
    while True:
        weights = _most_probable(_objective(predictions[kept], y, floor), len(kept))
        margins = weights - LEAST_WEIGHT - WEIGHT_PER_COST * costs[kept] / costs[kept].sum()
        if margins.min() >= 0:
            return np.bincount(kept, weights, len(predictions)).astype(np.float64)
        kept = np.delete(kept, margins.argmin())


def _objective(predictions: FloatArray, y: FloatArray, floor: float) -> Objective:
    if y.shape[1] > 1:
        likelihoods = np.sum(smoothed(predictions, floor) * y, axis=2)

        def log_loss(weights: FloatArray) -> tuple[float, FloatArray]:
            blend = weights @ likelihoods
            return -float(np.log(blend).sum()), -likelihoods @ (1 / blend)

        return log_loss

    errors = (predictions - y)[:, :, 0]
    errors /= np.abs(errors).max(initial=0) or 1
    # The small diagonal keeps the logarithm finite when a member is exact.
    products = errors @ errors.T + 1e-12 * np.eye(len(errors))

    def gaussian_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        squares = float(weights @ products @ weights)
        return len(y) / 2 * np.log(squares), len(y) * (products @ weights) / squares

    return gaussian_loss


def _most_probable(objective: Objective, count: int) -> FloatArray:
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss_and_gradient(logits: FloatArray) -> tuple[float, FloatArray]:
        logs = log_softmax(logits)
        weights = np.exp(logs)
        loss, gradient = objective(weights)
        by_logits = weights * (gradient - weights @ gradient) + PRIOR_ROWS * (count * weights - 1)
        return loss - PRIOR_ROWS * logs.sum(), by_logits

    logits = minimize(loss_and_gradient, np.zeros(count), jac=True, method="L-BFGS-B").x
    return np.asarray(np.exp(log_softmax(logits)))
