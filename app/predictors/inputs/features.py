"""A model's features, and the matrix that the engine sees.

Rows travel as *codes* (m, f), one number a feature: the value itself, or a level's index. NaN is
a missing value and `UNSEEN` a level that training never met.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.engine.arrays import FloatArray, IntArray
from app.predictors.inputs.coding import Input
from app.tables.cells import (
    LARGEST_NUMBER,
    CellError,
    is_minus,
    is_no_score,
    read_label,
    read_number,
)
from app.tables.keys import match_key

UNSEEN = -1.0


class Feature(BaseModel):
    """One of the user's columns, as training saw it."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: Literal["number", "category"]
    missing: int = Field(0, description="Training rows without a value.")
    is_mostly_blank: bool = Field(False, description="Most training rows had no value.")
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    levels: tuple[str, ...] = Field((), description="In order if `ordered`, else commonest first.")
    ordered: bool = Field(False, description="The levels are grades, learned as ranks.")
    coding: Input | None = Field(None, description="The raw answers that a recipe accepts.")

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {match_key(level): float(code) for code, level in enumerate(self.levels)}

    @property
    def source(self) -> Input:
        return self.coding or Input(name=self.name)

    @property
    def is_tick_box(self) -> bool:
        """With one level, a blank is the other answer, and takes the code 1."""
        return len(self.levels) == 1

    @property
    def has_order(self) -> bool:
        """Its codes can be learned from as they are: numbers, grades, or at most two levels."""
        return self.ordered or len(self.levels) <= 2

    @property
    def bounds(self) -> tuple[float, float]:
        """The codes that training saw."""
        if self.min is not None and self.max is not None:
            return self.min, self.max
        return 0, max(len(self.levels) - 1, 1)

    def read(self, cell: object) -> float:
        """The code of one cell. Raises CellError."""
        if self.type == "number":
            return checked(self.coding.read(cell) if self.coding else read_number(cell))
        label = "-" if "-" in self._codes and is_minus(cell) else read_label(cell)
        # A level such as NA, which training saw, is not a missing marker.
        if label is not None and (code := self._codes.get(match_key(label))) is not None:
            return code
        if label is None or is_no_score(label):
            return 1.0 if self.is_tick_box else np.nan
        return UNSEEN


def checked(number: float | None) -> float:
    """NaN for a blank. Raises CellError for a number too large to compute with."""
    if number is None:
        return np.nan
    if abs(number) > LARGEST_NUMBER:
        raise CellError("invalid_value.too_large", most=LARGEST_NUMBER)
    return number


class Encoder:
    """Spreads codes (m, f) into the engine's matrix (m, d).

    `sources[j]` is the feature behind column j. `levels[j]` is the level that the column marks
    with 1, or NaN where it holds the code itself.
    """

    def __init__(self, sources: IntArray, levels: FloatArray) -> None:
        self.sources = sources
        self.levels = levels
        self._marks = ~np.isnan(levels)
        self._plain = not self._marks.any()

    @classmethod
    def fit(cls, features: Sequence[Feature], codes: FloatArray, widest: int) -> "Encoder":
        """Give a category's commonest levels a column each, `widest` at most.

        Levels with a single row, and those past the limit, share the row of zeros.
        """
        columns: list[tuple[int, float]] = []
        for index, feature in enumerate(features):
            if feature.has_order:
                columns.append((index, np.nan))
                continue
            counts = np.bincount(codes[codes[:, index] >= 0, index].astype(np.int64))
            width = min(max(int((counts > 1).sum()), 1), widest)
            columns += [(index, level) for level in range(width)]
        sources, levels = zip(*columns, strict=True)
        return cls(np.array(sources), np.array(levels, dtype=np.float64))

    def expand(self, codes: FloatArray) -> FloatArray:
        """A missing feature is NaN in all of its columns."""
        if self._plain:
            return codes
        X = codes.take(self.sources, axis=1)
        np.copyto(X, self.levels == X, where=self._marks & ~np.isnan(X))
        return X
