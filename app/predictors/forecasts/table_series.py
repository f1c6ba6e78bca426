"""A table's rows as series in time order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.engine.arrays import IntArray
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.forecasts.answers import Series, check_length, series_name
from app.predictors.forecasts.spec import Roles
from app.tables.keys import match_key
from app.tables.periods.calendar import Calendar
from app.tables.periods.labels import PeriodError, read_periods
from app.tables.periods.timeline import arrange
from app.tables.row_lists import row_list
from app.tables.table import Table


@dataclass(frozen=True)
class TableSeries:
    calendar: Calendar
    series: list[Series]  # in the order of their first rows
    notices: list[Message]


def read_table_series(table: Table, roles: Roles, season_length: int | None) -> TableSeries:
    """Without a series column, the table is one series that is named after the target.

    A row without a value is left out before a series' start or after its end. Within, it is a gap.
    """
    values, unreadable = table.numbers(roles.target)
    if unreadable:
        row = min(unreadable)
        raise _bad_cell(table, row, roles.target, unreadable[row])
    blank = np.isnan(values)
    rows = np.flatnonzero(~blank)
    if not len(rows):
        raise InvalidInputError("empty_column.no_numbers", column=roles.target)

    ids, owners = [roles.target], np.zeros(len(rows), dtype=np.int64)
    if roles.series:
        ids, owners = _coded(table, roles.series, rows)
    if roles.time:
        labels, codes = _coded(table, roles.time, rows)
        try:
            calendar, numbers = read_periods(labels, season_length)
        except PeriodError as error:
            row = int(rows[np.argmax(codes == error.index)])
            raise _bad_cell(
                table, row, roles.time, Message("advice.periods", fault=error.message)
            ) from None
        periods = numbers[codes]
    else:
        calendar, periods = Calendar(), _places_in_series(table, roles.series)[rows]

    timeline = arrange(
        calendar,
        periods,
        owners,
        lambda owner: series_name(ids[owner], owner),
        "repeated_periods.table",
        step=1 if roles.time is None else None,
    )
    lengths = np.bincount(owners)
    longest = int(lengths.argmax())
    check_length(int(lengths[longest]), series_name(ids[longest], longest))
    ends = lengths.cumsum()
    pieces = np.split(values[rows][timeline.order], ends[:-1])
    last_periods = periods[timeline.order][ends - 1].tolist()
    series = [
        Series(series_id, piece, timeline.calendar, last)
        for series_id, piece, last in zip(ids, pieces, last_periods, strict=True)
    ]
    notices = []
    if blank.any():
        skipped = row_list(np.sort(table.source_rows[blank]))
        notices.append(Message("rows_without_target.series", rows=skipped, column=roles.target))
    return TableSeries(timeline.calendar, series, notices)


def _coded(table: Table, column: str, rows: IntArray) -> tuple[list[str], IntArray]:
    """The column's different labels in these rows, as first spelt, and each row's code."""
    labels = table.labels(column).gather(rows)
    if labels.null_count():
        row = int(rows[labels.is_null().arg_true()[0]])
        raise _bad_cell(table, row, column, Message("invalid_value.empty"))
    spellings = labels.unique(maintain_order=True).to_list()
    known: dict[str, tuple[int, str]] = {}
    codes = [known.setdefault(match_key(label), (len(known), label))[0] for label in spellings]
    coded = labels.replace_strict(spellings, codes, return_dtype=pl.Int64).to_numpy()
    return [label for _, label in known.values()], coded


def _places_in_series(table: Table, series_column: str | None) -> IntArray:
    """Each row's place, from 1, among the rows of its series."""
    if series_column is None:
        return np.arange(1, table.row_count + 1)
    labels = table.labels(series_column)
    owners = labels.replace({label: match_key(label) for label in labels.drop_nulls().unique()})
    place = pl.int_range(1, pl.len() + 1).over("owner")
    return owners.to_frame("owner").select(place).to_series().to_numpy()


def _bad_cell(table: Table, index: int, column: str, reason: Message) -> InvalidInputError:
    row = int(table.source_rows[index])
    return InvalidInputError("invalid_cell", row=row, column=column, fault=reason)
