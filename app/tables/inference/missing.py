"""Accounting for the cells that are read as missing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.messages.message import Cell, Message, as_cells, shortlist
from app.tables.cells import clean_text, is_no_score, number_text
from app.tables.inference.deciding import TypedColumn
from app.tables.inference.roles import header_role
from app.tables.labels import replaced
from app.tables.missing_codes import CODES, COMPANIONS, are_missing_codes
from app.tables.row_lists import row_list
from app.tables.vocabulary import PROGRAM_NULLS, ZERO_FLAGS

_FLAGGED = rf"(?:^|[^未无非不])(?:{'|'.join(ZERO_FLAGS)})"
_MAX_QUOTED_STRAYS = 3
# Fewer other values than this don't show how far a column reaches.
_MIN_REAL_VALUES = 8


def unread_cells(column: TypedColumn) -> pl.Series | None:
    """The text of the cells that say something and yet have no value; None if there are none."""
    if column.values.null_count() == column.cells.null_count():
        return None
    texts = column.cells.set(column.values.is_not_null(), None)
    texts = replaced(
        texts, {text: clean_text(text) or None for text in texts.drop_nulls().unique()}
    )
    return texts if texts.count() else None


def missing_notices(
    column: TypedColumn, unread: pl.Series | None, rows: NDArray[np.int64]
) -> list[Message]:
    name, notices = column.values.name, []
    if not column.values.has_nulls():
        return []
    blank = column.values.is_null().to_numpy()
    if unread is not None:
        worded = unread.is_not_null().to_numpy()
        blank = blank & ~worded
        by_text = defaultdict(list)
        for text, row in zip(unread.drop_nulls(), rows[worded].tolist(), strict=True):
            by_text[text].append(row)
        labels = column.type not in ("number", "date")
        markers = [t for t in by_text if is_no_score(t) or (labels and t in PROGRAM_NULLS)]
        if markers:
            places = [
                Message("list.cell_in_rows", cell=Cell(text), rows=row_list(by_text.pop(text)))
                for text in markers
            ]
            notices.append(Message("missing_markers", column=name, places=shortlist(places)))
        if by_text:
            notices.append(_stray_notice(column, by_text))
    if blank.any():
        where = Message("list.every_row") if blank.all() else row_list(rows[blank])
        notices.append(Message("empty_cells", column=name, rows=where))
    return notices


def without_flagged_zeros(
    columns: Sequence[TypedColumn], rows: NDArray[np.int64]
) -> tuple[dict[str, pl.Series], list[Message]]:
    """New values for the score columns whose zeros all fall on rows flagged absent or void."""
    worded = [
        column.cells
        for column in columns
        if column.type in ("category", "text")
        or column.values.null_count() > column.cells.null_count()
    ]

    def are_flagged(indices: NDArray[np.intp]) -> bool:
        flagged = np.zeros(len(indices), bool)
        for cells in worded:
            flagged |= cells.gather(indices).str.contains(_FLAGGED).fill_null(False).to_numpy()
        return bool(flagged.all())

    changed, notices = {}, []
    for column in columns if worded else []:
        name = column.values.name
        if column.type != "number" or column.values.min() != 0 or header_role(name) == "tally":
            continue
        values = column.values.to_numpy()
        zeros = values == 0
        # The first zero alone rules out most columns.
        at = np.flatnonzero(zeros)
        if (values > 1).any() and are_flagged(at[:1]) and are_flagged(at):
            changed[name] = column.values.set(pl.Series(zeros), None)
            notices.append(Message("flagged_zeros", column=name, rows=row_list(rows[zeros])))
    return changed, notices


def without_missing_codes(
    values: pl.Series, rows: NDArray[np.int64]
) -> tuple[pl.Series, list[Message]]:
    """A column's values less codes such as 999, with a notice if it had any."""
    if values.dtype != pl.Float64 or {values.min(), values.max()}.isdisjoint(CODES.tolist()):
        return values, []
    numbers = values.to_numpy()
    every = np.r_[CODES, COMPANIONS]
    real = numbers[~np.isnan(numbers) & ~np.isin(numbers, every)]
    if len(real) < _MIN_REAL_VALUES or np.ptp(real) == 0:
        return values, []
    coded = are_missing_codes(numbers, real.min(), real.max(), every)
    if not np.isin(numbers[coded], CODES).any():
        return values, []
    codes = as_cells(map(number_text, np.unique(numbers[coded]).tolist()))
    notice = Message("missing_codes", column=values.name, codes=codes, rows=row_list(rows[coded]))
    return values.set(pl.Series(coded), None), [notice]


def _stray_notice(column: TypedColumn, rows_by_text: dict[str, list[int]]) -> Message:
    rows = sorted(row for rows in rows_by_text.values() for row in rows)
    # Under a type that the user forced, the cells could be anything, names included.
    few = len(rows_by_text) <= _MAX_QUOTED_STRAYS and column.values.count() > 0
    return Message(
        "unreadable_cells.upload",
        column=column.values.name,
        count=len(rows),
        type=column.type,
        cells=Message("list.aside", items=as_cells(rows_by_text)) if few else None,
        rows=row_list(rows),
    )
