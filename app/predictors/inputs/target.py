"""What a model predicts, and the rules that turn its raw output into an answer."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.engine.arrays import FloatArray, IntArray
from app.predictors.inputs.features import CategoryFeature, Feature, NumberFeature
from app.tables.cells import UNKNOWN_FORMAT, NumberFormat

Task = Literal["regression", "classification"]

FAIL, PASS = "fail", "pass"


class Target(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    headers: tuple[str, ...] = ()  # others that a recipe accepts
    classes: tuple[str, ...] = ()  # none for regression
    pass_mark: float | None = None
    range: tuple[float, float] | None = None
    # Where classes were joined: the index in `classes` of each of the table's own labels.
    joined: dict[str, int] = {}
    positive: int | None = None  # an index into `classes`
    threshold: float | None = None
    number_format: NumberFormat = UNKNOWN_FORMAT

    @property
    def feature(self) -> Feature:
        """Reads the target's cells: as classes, or as numbers before any pass mark."""
        if self.classes and self.pass_mark is None:
            return CategoryFeature.named(self.name, levels=tuple(self.joined or self.classes))
        decimal, unit, largest = self.number_format
        return NumberFeature.named(self.name, decimal=decimal, unit=unit, max=largest)

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def clip(self, outputs: FloatArray) -> FloatArray:
        """Keep values on their scale."""
        if self.range is None or self.classes:
            return outputs
        return np.minimum(np.maximum(outputs, self.range[0]), self.range[1])

    def decide(self, probabilities: FloatArray) -> IntArray:
        """The positive class from its threshold up; otherwise the likeliest of the rest."""
        if self.threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        votes = probabilities.copy()
        votes[:, self.positive] = np.where(votes[:, self.positive] >= self.threshold, 2, -1)
        return np.asarray(votes.argmax(axis=1))

    def matrix(self, actual: FloatArray) -> FloatArray:
        """The engine's y (n, k) for values or class indices (n,)."""
        if not self.classes:
            return actual[:, None]
        return np.asarray(actual[:, None] == np.arange(len(self.classes)), dtype=np.float64)
