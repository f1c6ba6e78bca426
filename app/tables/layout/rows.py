"""A few rows of a grid, looked at cell by cell."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tables.cells import PLAIN_NUMBER, clean_text, parse_number
from app.tables.keys import match_key
from app.tables.vocabulary import NO_SCORE

Kind = Literal["blank", "marker", "number", "word"]

_LABELLED = re.compile(r"[^\d:：]{1,40}[:：]")
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER).fullmatch
_MAX_WORDS_ABOVE = 5


@dataclass(frozen=True)
class Row:
    index: int  # In the grid; the user sees index + 1.
    cells: tuple[str, ...]
    kinds: tuple[Kind, ...]

    @cached_property
    def filled(self) -> frozenset[int]:
        return frozenset(column for column, cell in enumerate(self.cells) if cell)

    @cached_property
    def words(self) -> frozenset[int]:
        return frozenset(column for column, kind in enumerate(self.kinds) if kind == "word")

    @cached_property
    def numbers(self) -> frozenset[int]:
        return frozenset(column for column, kind in enumerate(self.kinds) if kind == "number")

    @property
    def first(self) -> str:
        return self.cells[min(self.filled)] if self.filled else ""

    @property
    def has_repeats(self) -> bool:
        return len({match_key(self.cells[column]) for column in self.filled}) < len(self.filled)

    @property
    def is_labelled(self) -> bool:
        """Whether it begins like "Teacher: ..." or "# exported", as details of an export do."""
        return bool(_LABELLED.match(self.first)) or self.first.startswith("# ")

    def number(self, column: int) -> float:
        """The value in one of `numbers`, near enough to compare rows by."""
        written = parse_number(self.cells[column])
        return (written.with_point or written.with_comma or 0.0) if written else 0.0

    def names_columns(self, numeric: frozenset[int]) -> bool:
        """Whether it has words, and no numbers, where the table has numbers."""
        return bool(self.words & numeric) and not self.numbers & numeric


def inspect_rows(cells: pl.DataFrame, indices: Iterable[int]) -> list[Row]:
    indices = [int(index) for index in indices]
    rows = []
    for index, raw in zip(indices, cells[indices].rows() if indices else [], strict=True):
        texts = tuple(clean_text(cell) if cell else "" for cell in raw)
        rows.append(Row(index, texts, tuple(map(_kind, texts))))
    return rows


def filled_counts(cells: pl.DataFrame) -> NDArray[np.int64]:
    counts = np.full(cells.height, cells.width)
    for values in cells:
        if values.has_nulls():
            counts -= values.is_null().to_numpy()
    return counts


def numeric_columns(rows: Sequence[Row]) -> frozenset[int]:
    """The columns that hold mostly numbers once their first number is reached."""
    numeric = set()
    for column, kinds in enumerate(zip(*(row.kinds for row in rows), strict=True)):
        if "number" in kinds:
            start = kinds.index("number")
            above, below = kinds[:start].count("word"), kinds[start:].count("word")
            if kinds.count("number") >= max(below, above - _MAX_WORDS_ABOVE):
                numeric.add(column)
    return frozenset(numeric)


def _kind(text: str) -> Kind:
    return "number" if _PLAIN_NUMBER(text) else _written_kind(text[:100])


@lru_cache(maxsize=1024)
def _written_kind(text: str) -> Kind:
    if not text:
        return "blank"
    if match_key(text) in NO_SCORE or match_key(text) in ("nan", "inf", "-inf"):
        return "marker"
    return "number" if parse_number(text) else "word"
