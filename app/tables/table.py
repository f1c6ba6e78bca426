"""A typed table: its values, their profile, and its stored form."""

import io
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.tables.cells import (
    LARGEST_NUMBER,
    UNKNOWN_FORMAT,
    CellError,
    NumberFormat,
    expected_unit,
    read_number,
)
from app.tables.columns import Column, renamed_columns
from app.tables.headers import find_column
from app.tables.keys import match_key
from app.tables.labels import number_labels, read_labels
from app.tables.options import Source
from app.tables.profiling import level_counts, profile
from app.tables.threads import each_column

PART_BYTES = 4 * 1024 * 1024

# A header never holds a control character, so these can't collide with one.
_ROW_NUMBERS = "\x1erow"
_UNREAD = "\x1f"


@dataclass(frozen=True)
class Table:
    """Numbers are Float64, dates Date or Datetime, all else String; null is a missing value."""

    frame: pl.DataFrame
    columns: list[Column]
    source_rows: NDArray[np.int64]  # Each row's number in the user's file, from 1.
    # For columns that have any, the text of the cells that a model may read better than the file
    # alone allowed: those read as missing, and numbers whose decimal mark was a guess.
    unread: Mapping[str, pl.Series] = field(default_factory=dict)
    notices: list[Message] = field(default_factory=list)
    source: Source | None = None

    @property
    def row_count(self) -> int:
        return len(self.source_rows)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        return self._by_name[name]

    def numbers(
        self, name: str, wanted: NumberFormat = UNKNOWN_FORMAT
    ) -> tuple[NDArray[np.float64], dict[int, Message]]:
        """Any column as numbers (NaN where there is none), and why each other cell is none.

        `wanted` is the format that a model learned. It settles what the file itself did not.
        """
        values, own = self.frame[name], self.column(name).number_format
        unit = own.unit if wanted.unit is None else wanted.unit
        format = (wanted if wanted.decimal else own)._replace(unit=unit)

        def read(cells: Mapping[str, object]) -> float | None:
            if isinstance(cells[name], float) and not format.allows(own.unit):
                raise CellError(
                    "invalid_value.column_unit", unit=own.unit, expected=expected_unit(format)
                )
            return read_number(cells[name], format)

        if values.dtype != pl.Float64 or not format.allows(own.unit):
            return self.read_rows([name], read)
        numbers = values.to_numpy(writable=True)
        # Tables that release 0.1.0 stored may hold larger numbers.
        doubtful = np.abs(numbers) > LARGEST_NUMBER
        if name in self.unread:
            doubtful |= self.unread[name].is_not_null().to_numpy()
        if not len(rows := np.flatnonzero(doubtful)):
            return numbers, {}
        numbers[rows], faults = self.read_rows([name], read, rows)
        return numbers, {int(rows[index]): fault for index, fault in faults.items()}

    def read_rows(
        self,
        names: Sequence[str],
        read: Callable[[Mapping[str, object]], float | None],
        rows: NDArray[np.intp] | None = None,
    ) -> tuple[NDArray[np.float64], dict[int, Message]]:
        """`read` of each row's cells in these columns, once for each different combination.

        Gives NaN where there is no number, and by index the fault of each row that it refused.
        """
        parts = {name: _iso_dates(self.frame[name]) for name in names}
        parts |= {_UNREAD + name: self.unread[name] for name in names if name in self.unread}
        frame = pl.DataFrame(parts) if rows is None else pl.DataFrame(parts)[rows]
        which, firsts = group_rows(frame)
        results, faults = np.full(len(firsts), np.nan), {}
        for index, row in enumerate(frame[firsts].iter_rows(named=True)):
            try:
                results[index] = read(
                    {name: row.get(_UNREAD + name) or row[name] for name in names}
                )
            except CellError as error:
                faults[index] = error.message
        failed = np.flatnonzero(np.isin(which, list(faults))).tolist()
        return results[which], {row: faults[which[row]] for row in failed}

    def labels(self, name: str) -> pl.Series:
        """Any column as text, null where there is none."""
        values = self.frame[name]
        if values.dtype == pl.String:
            return values
        labels = number_labels(values) if values.dtype == pl.Float64 else _iso_dates(values)
        if values.name in self.unread:
            labels = labels.fill_null(read_labels(self.unread[values.name]))
        return labels

    def levels(self, name: str, rows: NDArray[np.int64]) -> dict[str, int]:
        """These rows counted by level: grades from the lowest, anything else from the commonest."""
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for label, count in Counter(level_counts(self.labels(name).gather(rows))).most_common():
            counts[spellings.setdefault(match_key(label), label)] += count
        if (column := self.column(name)).ordered:
            return {g.value: counts[g.value] for g in column.levels or [] if counts[g.value]}
        return dict(counts.most_common())

    def take(self, rows: NDArray[Any] | Sequence[int] | pl.Series) -> Self:
        """The rows at these indices, or where this mask is true, profiled afresh."""
        chosen = np.asarray(rows)
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        frame = self.frame[indices]
        return replace(
            self,
            frame=frame,
            columns=[profile(frame[c.name], c.type, c.role, c.number_format) for c in self.columns],
            source_rows=self.source_rows[indices],
            unread={name: texts.gather(indices) for name, texts in self.unread.items()},
        )

    def renamed(self, mapping: Mapping[str, str]) -> Self:
        """Rename columns (old -> new). A column that already has a new name gives way."""
        changes = {find_column(self.names, old): new for old, new in mapping.items()}
        if len({match_key(new) for new in changes.values()}) < len(changes):
            raise InvalidInputError("duplicate_columns.renamed")
        columns = renamed_columns(self.columns, changes)
        names = {old: column.name for old, column in columns.items()}
        return replace(
            self,
            frame=pl.DataFrame({new: self.frame[old] for old, new in names.items()}),
            columns=list(columns.values()),
            unread={names[old]: texts for old, texts in self.unread.items() if old in names},
        )

    def rows(self, offset: int = 0, limit: int | None = None) -> list[dict[str, object]]:
        """A page of rows, ready for JSON."""
        page = self.frame.slice(offset, limit)
        return pl.DataFrame([_iso_dates(values) for values in page]).to_dicts()

    def rows_as_typed(self) -> list[dict[str, object]]:
        """All rows, with the text of each cell that was read as missing in place of null."""
        rows = self.rows()
        for name, texts in self.unread.items():
            for index in (texts.is_not_null() & self.frame[name].is_null()).arg_true():
                rows[index][name] = texts[index]
        return rows

    def to_parts(self) -> list[tuple[int, bytes]]:
        """(index of the first row, Parquet) for runs of rows that take a few megabytes each."""
        stored = pl.DataFrame(
            each_column(_packed, self.frame, self.row_count)
            + [pl.Series(_ROW_NUMBERS, self.source_rows)]
            + [texts.alias(_UNREAD + name) for name, texts in self.unread.items()]
        )
        step = max(1, PART_BYTES * self.row_count // max(1, int(stored.estimated_size())))
        parts = []
        for start in range(0, max(1, self.row_count), step):
            buffer = io.BytesIO()
            stored.slice(start, step).write_parquet(buffer, compression="lz4", statistics=False)
            parts.append((start, buffer.getvalue()))
        return parts

    @classmethod
    def from_parts(cls, parts: Sequence[bytes], columns: Sequence[Column]) -> Self:
        """Rebuild a table, or any consecutive run of its parts. `columns` is kept as given."""
        return cls.from_stored(pl.concat([pl.read_parquet(part) for part in parts]), columns)

    @classmethod
    def from_stored(cls, stored: pl.DataFrame, columns: Sequence[Column]) -> Self:
        """The same for any rows that were read from its parts."""
        return cls(
            frame=pl.DataFrame([_unpacked(stored[column.name]) for column in columns]),
            columns=list(columns),
            source_rows=stored[_ROW_NUMBERS].to_numpy(),
            unread={s.name[1:]: s for s in stored if s.name.startswith(_UNREAD)},
        )

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def group_rows(frame: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's group of equal rows, numbered in order of appearance, and each group's first."""
    # A header such as * would be taken for a pattern.
    frame = pl.DataFrame([values.alias(str(at)) for at, values in enumerate(frame)])
    firsts = frame.with_row_index().select(pl.col("index").first().over(frame.columns)).to_series()
    is_first = firsts.to_numpy() == np.arange(len(firsts))
    return (is_first.cumsum() - 1)[firsts.to_numpy()], np.flatnonzero(is_first)


def _packed(values: pl.Series) -> pl.Series:
    """Numbers as Int32 hundredths where that loses nothing: scores take a third of the room."""
    if values.dtype != pl.Float64:
        return values
    numbers = values.to_numpy()
    scaled = numbers * 100
    with np.errstate(invalid="ignore"):  # What doesn't fit fails the comparison below.
        hundredths = np.rint(scaled, out=scaled).astype(np.int32)
    if np.count_nonzero(np.divide(hundredths, 100, out=scaled) == numbers) < values.count():
        return values
    packed = pl.Series(values.name, hundredths)
    return packed.set(values.is_null(), None) if values.has_nulls() else packed


def _unpacked(values: pl.Series) -> pl.Series:
    if values.dtype != pl.Int32:
        return values
    # In numpy, because polars would multiply by 0.01, which rounds differently.
    return pl.Series(values.name, values.to_numpy() / 100, nan_to_null=values.has_nulls())


def _iso_dates(values: pl.Series) -> pl.Series:
    """Dates as text; any other column as it is."""
    if not values.dtype.is_temporal():
        return values
    return values.dt.to_string("%F" if values.dtype == pl.Date else "%FT%T%.f")
