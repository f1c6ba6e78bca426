"""A typed table: its values, their profile, and its stored form."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.tables.cells import CellError, is_no_score, read_number
from app.tables.columns import Column, ColumnType, renamed_columns
from app.tables.headers import find_column, match_headers
from app.tables.keys import match_key
from app.tables.labels import merge_spellings, number_labels, read_labels
from app.tables.options import Source
from app.tables.profiling import profile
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
    # For columns that have any: the text of the cells that were read as missing, null elsewhere.
    unread: Mapping[str, pl.Series] = field(default_factory=dict)
    notices: list[Message] = field(default_factory=list)
    source: Source | None = None

    @property
    def row_count(self) -> int:
        return len(self.source_rows)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def numbers(self, name: str) -> tuple[NDArray[np.float64], dict[int, str]]:
        """Any column as numbers (NaN where there is none), and its unreadable cells by index."""
        values = self._values(name)
        if values.dtype == pl.Float64:
            numbers, texts = values.to_numpy(writable=True), self.unread.get(values.name)
            if texts is None:
                return numbers, {}
            readable = [text for text in texts.drop_nulls().unique() if is_no_score(text)]
        else:
            texts = values.cast(pl.String)
            known = _readable_numbers(texts)
            read = texts.replace_strict(known, default=None, return_dtype=pl.Float64)
            numbers, readable = read.to_numpy(writable=True), list(known)
        strays = (~texts.is_in(readable)).arg_true()
        return numbers, dict(zip(strays, texts.gather(strays), strict=True))

    def labels(self, name: str) -> pl.Series:
        """Any column as text, null where there is none."""
        values = self._values(name)
        if values.dtype == pl.String:
            return values
        labels = number_labels(values) if values.dtype == pl.Float64 else _iso_dates(values)
        if values.name in self.unread:
            labels = labels.fill_null(read_labels(self.unread[values.name]))
        return labels

    def take(self, rows: NDArray[Any] | Sequence[int] | pl.Series) -> Self:
        """The rows at these indices, or where this mask is true, profiled afresh."""
        chosen = np.asarray(rows)
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        frame = self.frame[indices]
        return replace(
            self,
            frame=frame,
            columns=[profile(frame[c.name], c.type, c.role) for c in self.columns],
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
        return pl.DataFrame(
            [_iso_dates(s) if s.dtype.is_temporal() else s for s in page]
        ).to_dicts()

    def rows_as_typed(self) -> list[dict[str, object]]:
        """All rows, with the text of each cell that was read as missing in place of null."""
        rows = self.rows()
        for name, texts in self.unread.items():
            for index in texts.is_not_null().arg_true():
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
        stored = pl.concat([pl.read_parquet(part) for part in parts])
        return cls(
            frame=pl.DataFrame([_unpacked(stored[column.name]) for column in columns]),
            columns=list(columns),
            source_rows=stored[_ROW_NUMBERS].to_numpy(),
            unread={s.name[1:]: s for s in stored if s.name.startswith(_UNREAD)},
        )

    def _values(self, name: str) -> pl.Series:
        values = self.frame.get_column(name, default=None)
        return self.frame[find_column(self.names, name)] if values is None else values


def stack(tables: Sequence[Table]) -> Table:
    """One table under another, with headers matched as for next term's file.

    A column that a table lacks is missing in its rows, and a notice says so.
    """
    if len(tables) == 1:
        return tables[0]
    names: list[str] = []
    aligned, notices = [], []
    for table in tables:
        match = match_headers(names, table.names)
        aligned.append(table.renamed(match.renames))
        names += [name for name in aligned[-1].names if name not in match.found]
        notices += match.notices
    types = [{column.name: column for column in table.columns} for table in aligned]
    stacked, columns, unread = [], [], {}
    for name in names:
        alike = [known[name] for known in types if name in known]
        column_type, role = _common_type(alike), next((c.role for c in alike if c.role), None)
        pieces = [_piece(table, name, column_type) for table in aligned]
        values = pl.concat([piece.to_frame(name) for piece, _ in pieces], how="vertical_relaxed")
        stacked.append(merge_spellings(values[name]) if column_type == "category" else values[name])
        columns.append(profile(stacked[-1], column_type, role))
        texts = pl.concat([texts for _, texts in pieces])
        if texts.null_count() < len(texts):
            unread[name] = texts
    if partial := [name for name in names if not all(name in known for known in types)]:
        notices.append(Message("columns_differ", columns=partial))
    source_rows = np.concatenate([table.source_rows for table in tables])
    return Table(pl.DataFrame(stacked), columns, source_rows, unread, notices)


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


def _common_type(columns: Sequence[Column]) -> ColumnType:
    types = {column.type for column in columns if column.distinct}
    if "number" in types and all(map(_holds_only_scores, columns)):
        return "number"
    if len(types) <= 1:
        return types.pop() if types else "empty"
    # A small file can make a code look like an id, or a category like text, but not the reverse.
    return "category" if "category" in types else "id" if "id" in types else "text"


def _holds_only_scores(column: Column) -> bool:
    if column.type == "category":
        return all(is_no_score(level.value) for level in column.levels or [])
    return column.type == "number" or not column.distinct


def _piece(table: Table, name: str, column_type: ColumnType) -> tuple[pl.Series, pl.Series]:
    """One table's values for a stacked column, and the text of its unread cells."""
    blank = pl.Series(dtype=pl.String).extend_constant(None, table.row_count)
    values = table.frame.get_column(name, default=blank)
    if column_type not in ("number", "date"):
        return (blank if values is blank else table.labels(name)), blank
    if values.dtype == pl.String or not values.count():
        values = blank.cast(pl.Float64 if column_type == "number" else pl.Date)
    return values, table.unread.get(name, blank)


def _readable_numbers(texts: pl.Series) -> dict[str, float | None]:
    readable: dict[str, float | None] = {"": None}
    for text in texts.drop_nulls().unique():
        with suppress(CellError):
            readable[text] = read_number(text)
    return readable


def _iso_dates(dates: pl.Series) -> pl.Series:
    return dates.dt.to_string("%F" if dates.dtype == pl.Date else "%FT%T%.f")
