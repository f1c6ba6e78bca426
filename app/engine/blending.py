"""How much each member of a blend counts, judged by its out-of-fold predictions."""

import numpy as np

from app.engine.calibration import smoothed
from app.engine.estimator import FloatArray

MIN_WEIGHT = 0.05


def held_out_loss(predictions: FloatArray, y: FloatArray, floor: float) -> float:
    """Root mean squared error for y (m, 1); log loss for one-hot y (m, k)."""
    if y.shape[1] == 1:
        return float(np.sqrt(np.mean((predictions - y) ** 2)))
    return float(-np.log(np.sum(smoothed(predictions, floor) * y, axis=1)).mean())


def blend_weights(
    predictions: FloatArray, y: FloatArray, costs: FloatArray, floor: float
) -> FloatArray:
    """Weights (members,) that sum to 1, from predictions (members, m, k) of y (m, k)."""
    counts = np.zeros(len(predictions))
    if len(y) == 0 or len(predictions) == 1:
        return (counts + 1) / len(counts)
    total = np.zeros_like(y)
    for step in range(1, 21):
        best = np.argmin([held_out_loss((total + each) / step, y, floor) for each in predictions])
        total += predictions[best]
        counts[best] += 1
    return counts / counts.sum()
