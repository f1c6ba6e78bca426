"""Putting columns on a common scale, with limits learned from the training rows."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray

ScalingMethod: TypeAlias = Annotated[
    Literal["auto", "standard", "minmax", "unit", "none"],
    Field(
        description="`standard` gives mean 0 and deviation 1; `auto` does too, but sets the two "
        "values of a yes/no column a fixed distance apart; `minmax` maps onto [-1, 1] and `unit` "
        "onto [0, 1]."
    ),
]

# A column whose range is below this share of its size differs only by rounding.
ROUNDING = 1e-13
# Standardising a rare level would put its rows many deviations away from all others.
YES_NO_DISTANCE = 1.5


@dataclass(frozen=True)
class Scaling:
    """z = (x - offset) * factor. A constant column has factor 0, so it never affects an answer."""

    offset: FloatArray  # (d,)
    factor: FloatArray  # (d,)

    @classmethod
    def fit(cls, X: FloatArray, method: ScalingMethod) -> Self:
        if method == "none":
            return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))
        low, high = X.min(axis=0), X.max(axis=0)
        span = high - low
        if method == "minmax":
            offset, width = low + span / 2, span / 2
        elif method == "unit":
            offset, width = low, span
        else:
            offset, width = X.mean(axis=0), X.std(axis=0)
        if method == "auto":
            two_valued = ((low == X) | (high == X)).all(axis=0)
            width = np.where(two_valued, span / YES_NO_DISTANCE, width)
        varies = (span > ROUNDING * np.abs(high)) & (width > 0)
        return cls(offset, np.divide(1, width, out=np.zeros_like(width), where=varies))

    @classmethod
    def fit_target(cls, y: FloatArray, method: ScalingMethod) -> Self:
        """Scale a regression target as the inputs are scaled, and leave classes alone."""
        if y.shape[1] > 1:
            return cls.fit(y, "none")
        return cls.fit(y, "standard" if method == "auto" else method)

    def apply(self, X: FloatArray) -> FloatArray:
        scaled = X - self.offset
        scaled *= self.factor
        return scaled

    def before(self, weights: FloatArray, bias: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Turn a layer (d, h) that takes scaled rows into one that takes raw rows."""
        raw = weights * self.factor[:, None]
        return raw, bias - self.offset @ raw

    def after(self, weights: FloatArray, bias: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Turn a layer (h, k) that gives scaled targets into one that gives raw targets."""
        width = np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor > 0)
        return weights * width, bias * width + self.offset
