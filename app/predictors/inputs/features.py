"""The kinds of feature. All that differs between a number, a category, a grade and a date is here.

Rows travel as *codes* (m, f), one number a feature: the value itself, a level's index, or a date's
days since 1970. NaN is a missing value and `UNSEEN` a level that training never met.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ModelWrapValidatorHandler, model_validator

from app.engine.arrays import FloatArray, IntArray
from app.infra.messages.message import Message
from app.predictors.inputs.coding import Input
from app.tables.cells import (
    DecimalMark,
    NumberFormat,
    is_minus,
    is_no_score,
    parse_number,
    read_label,
    read_number,
)
from app.tables.date_cells import read_days
from app.tables.keys import match_key

if TYPE_CHECKING:
    from app.tables.table import Table

UNSEEN = -1.0
# Rarer levels than these count as unseen.
MAX_KNOWN_LEVELS = 1000


class Feature(BaseModel, ABC):
    """One of the user's columns, as training saw it."""

    model_config = ConfigDict(frozen=True)

    # Every kind is stored and shown with the same fields.
    name: str
    type: Literal["number", "category", "date"]
    missing: int = Field(0, description="Training rows without a value.")
    is_mostly_blank: bool = Field(False, description="Most training rows had no value.")
    min: float | None = Field(None, description="For a date, in days since 1970.")
    max: float | None = None
    mean: float | None = None
    decimal: DecimalMark | None = Field(None, description="Settles text such as 25.500.")
    unit: str | None = Field(None, description="May stand beside a number, as `kg` does.")
    levels: tuple[str, ...] = Field((), description="In order if `ordered`, else commonest first.")
    ordered: bool = Field(False, description="The levels are grades, learned as ranks.")
    coding: Input | None = Field(None, description="The raw answers that a recipe accepts.")

    # The `type` and `ordered` that the kind is stored with.
    stored_as: ClassVar[tuple[str, bool]]
    # A code is the cell's own number.
    is_numeric: ClassVar[bool] = False
    # A larger code means more.
    is_ranked: ClassVar[bool] = True

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_kind(cls, fields: Any, validate: ModelWrapValidatorHandler[Self]) -> Any:
        if cls is Feature and isinstance(fields, dict):
            stored_as = fields["type"], fields.get("ordered", False)
            return next(kind for kind in KINDS if kind.stored_as == stored_as)(**fields)
        return validate(fields)

    @classmethod
    def named(cls, name: str, **fields: Any) -> Self:
        return cls(name=name, type=cls.stored_as[0], ordered=cls.stored_as[1], **fields)

    @classmethod
    @abstractmethod
    def of_column(cls, table: "Table", name: str, rows: IntArray) -> Self | None:
        """The feature that these rows of a column make, if it is of this kind."""

    @abstractmethod
    def read(self, cell: object) -> float:
        """The code of one cell. Raises CellError."""

    @abstractmethod
    def typical(self, known: FloatArray) -> float:
        """A code that stands for all these, and so for no one person."""

    @property
    @abstractmethod
    def unfamiliar(self) -> Message:
        """The warning for a code outside `bounds`."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest code that training saw."""

    @cached_property
    def absent(self) -> Message:
        return Message("missing_value", column=self.name)

    @property
    def words(self) -> Collection[str]:
        """The text that it knows a code for."""
        return self.levels

    @property
    def source(self) -> Input:
        return self.coding or Input(name=self.name)

    @cached_property
    def number_format(self) -> NumberFormat:
        return NumberFormat(self.decimal, self.unit, max(-(self.min or 0), self.max or 0) or None)

    @property
    def reads_blank(self) -> bool:
        """Whether a blank is an answer, and not a missing value."""
        return False

    @property
    def has_order(self) -> bool:
        """Whether its codes can be learned from as they are."""
        return True

    def encoded_levels(self, codes: FloatArray, widest: int) -> Sequence[float]:
        """For each of its columns in the engine's matrix, the code marked, or NaN for the code."""
        return [np.nan]

    def profiled(self, codes: FloatArray) -> Self:
        """With what the training rows' codes show."""
        missing = int(np.isnan(codes).sum())
        return self._with(missing=missing, is_mostly_blank=2 * missing > len(codes))

    def _with(self, **facts: object) -> Self:
        """Not `model_copy`, which would keep the cached properties."""
        return self.model_validate(self.model_dump() | facts)


class NumberFeature(Feature):
    stored_as = ("number", False)
    is_numeric = True

    @classmethod
    def of_column(cls, table: "Table", name: str, rows: IntArray) -> Self | None:
        column = table.column(name)
        is_numbers = column.type == "number" or (column.type == "id" and not table.numbers(name)[1])
        if is_numbers or not table.frame[name].gather(rows).count():
            return cls.named(name, decimal=column.decimal, unit=column.unit)
        return None

    def read(self, cell: object) -> float:
        read = self.coding.read if self.coding else read_number
        return np.nan if (number := read(cell, self.number_format)) is None else number

    def typical(self, known: FloatArray) -> float:
        return float(known.mean())

    @cached_property
    def unfamiliar(self) -> Message:
        rough = self._outside(*rough_bounds(*self.bounds))
        return self._outside(*self.bounds, rough=rough)

    def _outside(self, low: float, high: float, **more: Message) -> Message:
        return Message("out_of_range", column=self.name, low=low, high=high, **more)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.min or 0, self.max or 0

    @property
    def words(self) -> Collection[str]:
        return self.coding.answers if self.coding else ()

    def profiled(self, codes: FloatArray) -> Self:
        known = codes[~np.isnan(codes)]
        facts = {"min": float(known.min()), "max": float(known.max()), "mean": self.typical(known)}
        return super().profiled(codes)._with(**facts)


class DateFeature(NumberFeature):
    stored_as = ("date", False)
    is_numeric = False

    @classmethod
    def of_column(cls, table: "Table", name: str, rows: IntArray) -> Self | None:
        return cls.named(name) if table.column(name).type == "date" else None

    def read(self, cell: object) -> float:
        return np.nan if (days := read_days(cell)) is None else days

    def _outside(self, low: float, high: float, **more: Message) -> Message:
        return Message(
            "out_of_range.date", column=self.name, low=_day(low), high=_day(high), **more
        )

    @property
    def span(self) -> list[str]:
        """The first and the last date that training saw."""
        return [_day(days) for days in self.bounds]


class CategoryFeature(Feature):
    stored_as = ("category", False)
    is_ranked = False

    @classmethod
    def of_column(cls, table: "Table", name: str, rows: IntArray) -> Self | None:
        if table.column(name).ordered != cls.stored_as[1]:
            return None
        return cls.named(name, levels=tuple(table.levels(name, rows))[:MAX_KNOWN_LEVELS])

    def read(self, cell: object) -> float:
        label = "-" if "-" in self._codes and is_minus(cell) else read_label(cell)
        # A level such as NA, which training saw, is not a missing marker.
        if label is not None and (code := self._codes.get(match_key(label))) is not None:
            return code
        if label is None or is_no_score(label):
            return 1.0 if self.reads_blank else np.nan
        return self._loose_codes.get(_loosely(label), UNSEEN)

    def typical(self, known: FloatArray) -> float:
        return float(np.bincount(known.astype(np.int64)).argmax())

    @cached_property
    def unfamiliar(self) -> Message:
        return Message("unseen_category", column=self.name)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, max(len(self.levels) - 1, 1)

    @property
    def reads_blank(self) -> bool:
        """With one level it is a tick box: a blank is the other answer, and takes the code 1."""
        return len(self.levels) == 1

    @property
    def has_order(self) -> bool:
        return self.is_ranked or len(self.levels) <= 2

    def encoded_levels(self, codes: FloatArray, widest: int) -> Sequence[float]:
        """Levels with a single row, and those past the limit, share the row of zeros."""
        if self.has_order:
            return [np.nan]
        counts = np.bincount(codes[codes >= 0].astype(np.int64))
        return range(min(max(int((counts > 1).sum()), 1), widest))

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {match_key(level): float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str | float, float]:
        keys = list(map(_loosely, self.levels))
        counts = Counter(keys)
        return {key: float(code) for code, key in enumerate(keys) if counts[key] == 1}


class GradeFeature(CategoryFeature):
    """A category whose levels lie on a known scale, from the lowest."""

    stored_as = ("category", True)
    is_ranked = True

    def typical(self, known: FloatArray) -> float:
        return float(np.quantile(known, 0.5, method="lower"))


# A column is of the first kind that takes it.
KINDS: tuple[type[Feature], ...] = (DateFeature, NumberFeature, GradeFeature, CategoryFeature)


def feature_of(table: "Table", name: str, rows: IntArray) -> Feature:
    return next(filter(None, (kind.of_column(table, name, rows) for kind in KINDS)))


def rough_places(low: float, high: float) -> int:
    """The decimal places that give a range's width to two digits."""
    return 1 - math.floor(math.log10(high - low or abs(high) or 1))


def rough_bounds(low: float, high: float) -> tuple[float, float]:
    """The ends of a range are two people's own values. These are round numbers just inside."""
    places = rough_places(low, high)
    unit, slack = 10.0**-places, 1e-9
    ends = math.ceil(low / unit - slack), math.floor(high / unit + slack)
    return round(min(ends) * unit, places), round(max(ends) * unit, places)


def _day(days: float) -> str:
    return str(np.datetime64(int(days // 1), "D"))


def _loosely(label: str) -> str | float:
    """A table may read the level 01 as the number 1, and merges "Yes." into "Yes"."""
    written = parse_number(label)
    if written is None or written.unit or written.with_point is None:
        return match_key(label).rstrip(".。")
    return written.with_point
