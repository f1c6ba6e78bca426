"""A long gradebook, one row per student and item, to one row per student."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.tables.columns import Column
from app.tables.grid import check_size
from app.tables.headers import find_column
from app.tables.inference.roles import header_role
from app.tables.layout.header import column_names
from app.tables.options import ReadOptions
from app.tables.profiling import profile
from app.tables.row_lists import row_list
from app.tables.table import Table, group_rows

Indices = NDArray[np.int64]


def pivot(table: Table, item_column: str, options: ReadOptions, settings: Settings) -> Table:
    """Students and items keep the order in which they first appear.

    Columns that are the same in all of a student's rows are kept; the others are left out.
    """
    item_name = find_column(table.names, item_column)
    index = [find_column(table.names, name) for name in options.pivot_index] or [_student(table)]
    if item_name in index:
        raise InvalidInputError("invalid_pivot.index")
    index = list(dict.fromkeys(index))
    notices = list(table.notices)
    placeless = np.any([table.frame[name].is_null().to_numpy() for name in [*index, item_name]], 0)
    if placeless.all():
        raise InvalidInputError("invalid_pivot.no_rows", columns=[*index, item_name])
    if placeless.any():
        notices.append(Message("pivot_rows.placeless", rows=row_list(table.source_rows[placeless])))
        table = table.take(~placeless)

    students, first_rows = group_rows(pl.DataFrame([table.frame[name] for name in index]))
    items, first_items = group_rows(table.frame[item_name].to_frame())
    others = [column for column in table.columns if column.name not in (*index, item_name)]
    spread = [find_column(table.names, name) for name in options.pivot_values]
    constant = {c.name: _per_student(table.frame[c.name], students, first_rows) for c in others}
    varying = [column for column in others if constant[column.name] is None]
    spread = list(dict.fromkeys(spread)) or [_score(varying)]
    check_size(len(first_rows), len(table.columns) + len(first_items) * len(spread), settings)
    chosen = _one_row_each(table, students * len(first_items) + items, spread[0], options, notices)
    places = np.full((len(first_items), len(first_rows)), np.nan)
    places[items[chosen], students[chosen]] = chosen

    # Each new column is an old one, gathered from these rows.
    picks: list[tuple[str, Column, pl.Series]] = []
    for column in table.columns:
        rows = first_rows if column.name in index else constant.get(column.name)
        if rows is not None and column.name not in spread:
            picks.append((column.name, column, pl.Series(rows)))
    for item, found in zip(table.labels(item_name).gather(first_items), places, strict=True):
        at = pl.Series(found, nan_to_null=True).cast(pl.Int64)
        picks += [
            (item if len(spread) == 1 else f"{item}_{n}", table.column(n), at) for n in spread
        ]
    names, naming = column_names([title for title, _, _ in picks], options)
    values, columns, unread = [], [], {}
    for name, (_, column, at) in zip(names, picks, strict=True):
        values.append(table.frame[column.name].gather(at).alias(name))
        columns.append(profile(values[-1], column.type, format=column.number_format))
        if column.name in table.unread:
            unread[name] = table.unread[column.name].gather(at)

    dropped = [column.name for column in varying if column.name not in spread]
    summary = Message(
        "pivoted",
        rows=table.row_count,
        students=len(first_rows),
        column=item_name,
        absent=np.isnan(places).sum(),
        dropped=Message("advice.pivot_values", columns=dropped) if dropped else None,
    )
    notices += [summary, *naming]
    source_rows = table.source_rows[first_rows]
    return Table(pl.DataFrame(values), columns, source_rows, unread, notices, table.source)


def _student(table: Table) -> str:
    repeated = [c for c in table.columns if 0 < c.distinct < table.row_count - c.missing]
    for roles in (("person_id",), ("person", "name")):
        if found := [c.name for c in repeated if header_role(c.name) in roles and not c.missing]:
            return found[0]
    if found := [column.name for column in repeated if column.type == "id"]:
        return found[0]
    raise InvalidInputError("invalid_pivot.student")


def _score(varying: list[Column]) -> str:
    numbers = [column for column in varying if column.type == "number"] or varying
    if len(numbers) != 1:
        choices = [column.name for column in numbers]
        id = "invalid_pivot.values" if numbers else "invalid_pivot.no_values"
        raise InvalidInputError(id, choices=choices)
    return numbers[0].name


def _per_student(values: pl.Series, students: Indices, first_rows: Indices) -> Indices | None:
    """A row that holds each student's one value, or None if some student has two."""
    filled = np.flatnonzero(values.is_not_null().to_numpy())
    rows = first_rows.copy()
    rows[students[filled]] = filled
    return rows if (values == values.gather(rows[students])).all() else None


def _one_row_each(
    table: Table, pairs: Indices, score: str, options: ReadOptions, notices: list[Message]
) -> Indices:
    """The row that counts for each student and item."""
    order = np.arange(len(pairs))
    if options.pivot_repeats == "last":
        order = order[::-1]
    elif options.pivot_repeats == "highest":
        order = np.argsort(-_ranks(table, score), kind="stable")  # NaN sorts last.
    chosen: Indices = order[np.unique(pairs[order], return_index=True)[1]]
    if len(chosen) < len(pairs):
        repeats = row_list(np.delete(table.source_rows, chosen))
        if options.pivot_repeats == "refuse":
            raise InvalidInputError("repeated_items", rows=repeats)
        notices.append(Message("pivot_rows.repeats", rows=repeats, kept=options.pivot_repeats))
    return chosen


def _ranks(table: Table, name: str) -> NDArray[np.float64]:
    column = table.column(name)
    if column.type == "number":
        return table.frame[name].to_numpy()
    if not (column.ordered and column.levels):
        raise InvalidInputError("invalid_pivot.unordered", column=name)
    ranks = {level.value: float(rank) for rank, level in enumerate(column.levels)}
    return table.frame[name].replace_strict(ranks, default=None).to_numpy()
