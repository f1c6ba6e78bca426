"""The fitted network: radial units in a learned space, plus a curve and a slope for each column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, Floats
from app.engine.estimators.classes import answers
from app.engine.estimators.distances import lift_centres, lift_rows, row_blocks
from app.engine.estimators.rbf.ramps import Ramps


def squared_distances(rows: FloatArray, centres: FloatArray) -> Floats:
    """Map rows (m, q) and centres (n, q) to (m, n)."""
    return lift_rows(rows) @ lift_centres(centres)


def units(squares: Floats, gaussian: bool) -> tuple[Floats, Floats]:
    """The units' outputs at squared distances r², which are overwritten, and -d output / d r².

    A Gaussian unit gives exp(-r²/6). A Matérn 3/2 unit, which follows rougher surfaces, gives
    (1 + r) exp(-r). The slopes come without their constant factor, `slope_factor`.
    """
    if gaussian:
        squares *= -1 / 6
        return np.exp(squares, out=squares), squares
    distances = np.sqrt(np.abs(squares, out=squares), out=squares)
    decay = np.negative(distances)
    np.exp(decay, out=decay)
    distances += 1
    distances *= decay
    return distances, decay


def slope_factor(gaussian: bool) -> float:
    return 1 / 6 if gaussian else 1 / 2


@dataclass(frozen=True)
class KernelNetwork(Ramps):
    """With h the ramps' heights at x, the values or logits are

    units(|h @ embedding - origin - centres|²) @ unit_weights
        + h @ ramp_weights + x @ slopes + bias
    """

    embedding: FloatArray  # (p, q)
    origin: FloatArray  # (q,)
    centres: FloatArray  # (n, q)
    gaussian: BoolArray  # ()
    unit_weights: FloatArray  # (n, k)
    ramp_weights: FloatArray  # (p, k)
    slopes: FloatArray  # (d, k)
    bias: FloatArray  # (k,)

    def predict(self, X: FloatArray) -> FloatArray:
        outputs = X @ self.slopes + self.bias
        for run in row_blocks(len(X), len(self.centres) + len(self.column)):
            heights = self.heights(X[run])
            squares = lift_rows(heights @ self.embedding - self.origin) @ self._lifted_centres
            radial = units(squares, bool(self.gaussian))[0] @ self.unit_weights
            outputs[run] += radial + heights @ self.ramp_weights
        return answers(outputs)

    @cached_property
    def _lifted_centres(self) -> Floats:
        return lift_centres(self.centres)
