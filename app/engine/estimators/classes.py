"""What the estimators share when the target is a set of classes."""

import numpy as np

from app.engine.arrays import FloatArray

# No class falls further than this below the likeliest, so no probability is 0 or, in float32, a
# slow subnormal number.
LEAST_LOGIT = -30.0


def softmax(logits: FloatArray, axis: int = 1) -> FloatArray:
    """Map logits to probabilities, with the classes along `axis`."""
    odds: FloatArray = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), LEAST_LOGIT))
    odds /= odds.sum(axis, keepdims=True)
    return odds


def answers(outputs: FloatArray) -> FloatArray:
    """Read a last layer: one column is the value itself, and several are logits."""
    return outputs if outputs.shape[1] == 1 else softmax(outputs)


def with_absent_classes(y: FloatArray) -> FloatArray:
    """Spread half a row of each class that has none over all rows, so its logit stays finite."""
    if y.shape[1] == 1:
        return y
    counts: FloatArray = y + (y.sum(axis=0) == 0) * (0.5 / len(y))
    counts /= counts.sum(axis=1, keepdims=True)
    return counts
