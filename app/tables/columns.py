"""What is known about a column."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.tables.cells import DecimalMark, NumberFormat
from app.tables.keys import match_key
from app.tables.vocabulary import GRADE_SCALES, UNFINISHED

ColumnType = Literal["number", "category", "date", "id", "text", "empty"]
ColumnRole = Literal["context", "demographic"]

MAX_LEVELS = 100


class Level(BaseModel):
    """One value of a category column."""

    model_config = ConfigDict(frozen=True)

    value: str
    count: int


class Column(BaseModel):
    """A column's type and profile. Id and text columns list no values."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    missing: int = Field(description="Cells without a value.")
    distinct: int = Field(description="Different values, not counting missing ones.")
    mean: float | None = None
    sd: float | None = Field(None, description="Sample standard deviation.")
    min: float | None = None
    max: float | None = None
    levels: list[Level] | None = Field(
        None,
        description=f"A category's {MAX_LEVELS} most common values, or its grades from the lowest.",
    )
    ordered: bool = Field(False, description="Whether the levels are grades on a known scale.")
    decimal: DecimalMark | None = Field(
        None, description="Its numbers' mark, if the file shows one."
    )
    unit: str | None = Field(None, description="What stood beside its numbers, such as `kg`.")
    role: ColumnRole | None = Field(
        None,
        description="Set for a OneRoster dataset. A `context` column is a feature only if it is "
        "named, and a `demographic` one only if it is named in `include`.",
    )

    @property
    def number_format(self) -> NumberFormat:
        return NumberFormat(self.decimal, self.unit)


def renamed_columns(columns: Iterable[Column], changes: Mapping[str, str]) -> dict[str, Column]:
    """The renamed columns, by their old names. A column that already has a new name gives way."""
    taken = {match_key(new) for new in changes.values()}
    return {
        column.name: column.model_copy(update={"name": changes.get(column.name, column.name)})
        for column in columns
        if column.name in changes or match_key(column.name) not in taken
    }


def grade_scale(levels: Collection[str]) -> tuple[str, ...] | None:
    """The scale, from its lowest grade, on which all the levels lie."""
    if not 2 <= len(levels) <= MAX_LEVELS:
        return None
    keys = {match_key(level) for level in levels}
    # Two letters, such as F and U or A and B, are more often a code than a scale.
    letters = all(key.isascii() and len(key) == 1 for key in keys)
    if letters and len(keys.difference(UNFINISHED)) < 3:
        return None
    return next((scale for scale in GRADE_SCALES if keys.issubset(scale)), None)
