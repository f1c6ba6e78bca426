"""A grid to named columns of data rows, with a notice for every row left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.tables.grid import Grid
from app.tables.layout.body import (
    EDGE_ROWS,
    Body,
    annotations,
    notes,
    preview_accounts,
    refuse_second_table,
    repeats,
)
from app.tables.layout.header import column_names, find_header, join_levels
from app.tables.layout.rows import Row, filled_counts, inspect_rows, numeric_columns
from app.tables.layout.summaries import summaries
from app.tables.options import ReadOptions, Source
from app.tables.row_lists import row_list

_MAX_PREAMBLE = 1000
_SPACE = " \t\n\r\xa0\u3000\u200b\ufeff\x00\x1a"


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are still text."""

    columns: list[pl.Series]
    source_rows: NDArray[np.int64]
    source: Source
    notices: list[Message]


class _RowLedger:
    """Which rows are left out, and why."""

    def __init__(self, height: int, keep_rows: Sequence[int]) -> None:
        self.left_out = np.zeros(height, bool)
        self.kept = np.isin(np.arange(1, height + 1), _within(keep_rows, height))
        self.notices: list[Message] = []

    def leave_out(self, indices: ArrayLike, id: str) -> None:
        fresh = np.unique(np.asarray(indices, np.int64))
        fresh = fresh[~self.left_out[fresh] & ~self.kept[fresh]]
        self.left_out[fresh] = True
        self.note(fresh, id)

    def note(self, indices: NDArray[np.int64], id: str) -> None:
        if len(indices):
            self.notices.append(Message(id, rows=row_list(indices + 1)))


def find_table(grid: Grid, options: ReadOptions) -> TextTable:
    cells, height = grid.cells, grid.cells.height
    first_cells = _first_cells(cells)
    blank = first_cells.is_null().to_numpy()
    if blank.all():
        raise InvalidInputError("empty_file")
    ledger = _RowLedger(height + grid.blank_tail, options.keep_rows)
    ledger.leave_out(_within(options.skip_rows, height) - 1, "skipped_rows.listed")
    if options.last_row is not None:
        beyond = np.arange(min(options.last_row, height), height)
        ledger.leave_out(beyond, "skipped_rows.after_last")
    empty = np.append(blank, np.ones(grid.blank_tail, bool))
    ledger.leave_out(np.flatnonzero(empty), "blank_rows")

    indices = np.flatnonzero(~ledger.left_out[:height] & ~blank)
    if options.header_row is None:
        start = _end_of_long_preamble(cells, indices[:_MAX_PREAMBLE])
    else:
        start = min(options.header_row, height + 1) - 1
    head = inspect_rows(cells, indices[indices >= start][:EDGE_ROWS])
    if not head:
        raise _no_rows()
    levels = find_header(head, numeric_columns(head), options)
    titles = join_levels(levels, cells.width)
    first, last = (levels[0].index, levels[-1].index) if levels else (0, -1)
    ledger.kept[: last + 1] = False
    ledger.leave_out(indices[indices < first], "title_rows")
    ledger.left_out[: last + 1] = True
    if len(levels) > 1:
        joined = np.array([level.index for level in levels])
        ledger.note(joined, "header_joined")

    indices = indices[indices > last]
    top = [row for row in head if row.index > last]
    top += inspect_rows(cells, indices[len(top) : EDGE_ROWS // 2])
    body = Body(cells, indices, first_cells, blank, titles, top, numeric_columns(top))
    _leave_out_extras(body, [row for row in head if row.index <= last], ledger)
    if grid.lengths is not None and levels:
        _check_lengths(
            grid.lengths, body, int(grid.lengths[first : last + 1].max()), options, ledger
        )

    data = np.flatnonzero(~ledger.left_out[:height])
    if not len(data):
        raise _no_rows()
    unbroken = data[-1] - data[0] + 1 == len(data)
    rows = cells.slice(int(data[0]), len(data)) if unbroken else cells[data]
    used = [(t, values) for t, values in zip(titles, rows, strict=True) if t or _has_text(values)]
    names, naming = column_names([title for title, _ in used], options)
    return TextTable(
        columns=[values.alias(name) for name, (_, values) in zip(names, used, strict=True)],
        source_rows=data + 1,
        source=grid.source.model_copy(update={"header_row": first + 1 if levels else 0}),
        notices=grid.notices + ledger.notices + (naming if levels else []),
    )


def _end_of_long_preamble(cells: pl.DataFrame, indices: NDArray[np.int64]) -> int:
    """Where to look for the header, when instruments write pages of remarks above it."""
    if len(indices) <= EDGE_ROWS // 2:
        return 0
    filled = filled_counts(cells.head(int(indices[-1]) + 1))[indices]
    wide = 2 * filled > filled.max()
    first = int(wide.argmax())
    is_long = first > EDGE_ROWS // 2 and wide[first:].mean() > 0.5 and len(wide) - first > 2
    return int(indices[first - EDGE_ROWS // 4]) if is_long else 0


def _leave_out_extras(body: Body, above: Sequence[Row], ledger: _RowLedger) -> None:
    ledger.leave_out(repeats(body, above), "repeated_header")
    ledger.leave_out(annotations(body), "annotation_rows")
    ledger.leave_out(preview_accounts(body), "test_student")
    proven, doubtful = summaries(body, ledger.left_out)
    ledger.leave_out(proven, "summary_rows")
    ledger.leave_out(notes(body, set(proven)), "note_rows")
    ledger.note(
        np.array([index for index in doubtful if not ledger.left_out[index] | ledger.kept[index]]),
        "possible_summary",
    )
    height = len(body.blank)
    refuse_second_table(body, ledger.left_out[:height], ledger.kept[:height])


def _check_lengths(
    lengths: NDArray[np.int64], body: Body, expected: int, options: ReadOptions, ledger: _RowLedger
) -> None:
    """A line with a cell too many or too few may have its values under the wrong names."""
    data = body.indices[~ledger.left_out[body.indices]]
    if not len(data):
        return
    usual = int(np.bincount(lengths[data]).argmax())
    long = data[lengths[data] > expected]
    if len(long):
        overflows = _first_cells(body.cells[long, expected:]).is_not_null().to_numpy()
        # An empty extra cell is harmless, unless the line was pushed right into an empty last one.
        odd = long[~overflows & (lengths[long] > usual)]
        shifted = [
            row.index for row in inspect_rows(body.cells, odd[:1000]) if row.words & body.numeric
        ]
        long = np.union1d(long[overflows], np.array(shifted, np.int64))
        ledger.note(np.setdiff1d(odd, long), "long_rows.empty_cells")
    if len(long) and options.long_rows == "refuse":
        raise InvalidInputError(
            "ragged_rows", count=expected, rows=row_list(long + 1), row=int(long[0]) + 1
        )
    if options.long_rows == "skip":
        ledger.leave_out(long, "long_rows.skipped")
    named = max(column for column, title in enumerate(body.titles, start=1) if title)
    ledger.note(data[lengths[data] < named], "short_rows")


def _first_cells(cells: pl.DataFrame) -> pl.Series:
    """Each row's first cell that is more than space; later columns are read only where needed."""
    first = pl.Series(dtype=pl.String).extend_constant(None, cells.height)
    for values in cells:
        if not first.has_nulls():
            break
        pending = values.filter(first.is_null())
        if pending.null_count() < len(pending):
            stripped = values.str.strip_chars(_SPACE)
            first = first.fill_null(stripped.set(stripped == "", None))
    return first


def _has_text(values: pl.Series) -> bool:
    return bool((values.str.strip_chars(_SPACE) != "").any())


def _within(numbers: Sequence[int], height: int) -> NDArray[np.int64]:
    return np.array([number for number in numbers if 1 <= number <= height], np.int64)


def _no_rows() -> InvalidInputError:
    return InvalidInputError("no_rows.header")
