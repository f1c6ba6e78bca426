"""Several tables as one, such as a table for each term."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.tables.cells import NumberFormat, is_no_score
from app.tables.columns import Column, ColumnType
from app.tables.headers import match_headers
from app.tables.labels import merge_spellings
from app.tables.profiling import profile
from app.tables.table import Table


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
        columns.append(profile(stacked[-1], column_type, role, _common_format(alike)))
        texts = pl.concat([texts for _, texts in pieces])
        if texts.null_count() < len(texts):
            unread[name] = texts
    if partial := [name for name in names if not all(name in known for known in types)]:
        notices.append(Message("columns_differ", columns=partial))
    source_rows = np.concatenate([table.source_rows for table in tables])
    return Table(pl.DataFrame(stacked), columns, source_rows, unread, notices)


def _common_type(columns: Sequence[Column]) -> ColumnType:
    types = {column.type for column in columns if column.distinct}
    if "number" in types and all(map(_holds_only_scores, columns)):
        return "number"
    if len(types) <= 1:
        return types.pop() if types else "empty"
    # A small file can make a code look like an id, or a category like text, but not the reverse.
    return "category" if "category" in types else "id" if "id" in types else "text"


def _common_format(columns: Sequence[Column]) -> NumberFormat:
    marks = {column.decimal for column in columns if column.decimal}
    units = sorted({column.unit for column in columns if column.unit})
    if len(units) > 1:
        raise InvalidInputError("units_differ", column=columns[0].name, units=units)
    unit = units[0] if units else None if any(c.unit is None for c in columns) else ""
    return NumberFormat(marks.pop() if len(marks) == 1 else None, unit)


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
    # A guessed decimal mark stands, since the stacked column may have no one mark.
    return values, table.unread.get(name, blank).set(values.is_not_null(), None)
