"""Giving each column of text its type."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.messages.message import Message
from app.tables.cells import UNKNOWN_FORMAT, NumberFormat, is_no_score
from app.tables.columns import ColumnType, grade_scale
from app.tables.date_cells import AmbiguousDatesError
from app.tables.headers import find_column
from app.tables.inference.dates import look_like_dates, read_dates
from app.tables.inference.numbers import (
    Floats,
    ParsedNumbers,
    decimal_mark,
    mostly_words,
    parse_numbers,
    sample_of,
    with_both_marks,
)
from app.tables.inference.roles import digits_type, header_role, words_type
from app.tables.labels import merge_spellings, read_labels, replaced
from app.tables.options import ReadOptions, Source
from app.tables.row_lists import row_list
from app.tables.threads import each_column

_SAMPLE = 60
_SCIENTIFIC = r"^([1-9])(?:\.([0-9]+))?[eE]\+([0-9]{1,3})$"
_ROUNDED_FROM_EXPONENT = 5  # A shorter number fits any column, so nothing rounds it.
# As spreadsheets count days: 1954 to 2064, and 2015 to 2035.
_LIVING_DAYS, _RECENT_DAYS = (20_000, 60_000), (42_000, 49_500)


@dataclass(frozen=True)
class TypedColumn:
    cells: pl.Series  # As written.
    values: pl.Series
    type: ColumnType
    notices: list[Message] = field(default_factory=list)
    format: NumberFormat = UNKNOWN_FORMAT
    # The text of cells such as 1.234, if nothing but a guess settled them; null elsewhere.
    guessed: pl.Series | None = None


def type_columns(
    columns: list[pl.Series], rows: NDArray[np.int64], source: Source, options: ReadOptions
) -> list[TypedColumn]:
    """`rows` are the cells' row numbers in the file, for messages."""
    names = [cells.name for cells in columns]
    wanted = {find_column(names, name): chosen for name, chosen in options.types.items()}
    drafts = each_column(
        lambda cells: _draft(cells, wanted.get(cells.name), rows, options), columns, len(rows)
    )
    # Numbers wait for each other, because one column's 12,5 settles another's 1.234.
    numeric = [draft for draft in drafts if isinstance(draft, ParsedNumbers)]
    # A workbook or JSON gives typed numbers with a point, however its author writes them in text.
    is_typed = source.container not in ("text", "html")
    numeric = with_both_marks(numeric, is_in_doubt=is_typed or options.decimal == ",")
    in_file = {mark for parsed in numeric for mark in parsed.marks()}
    settled = {}
    for parsed in numeric:
        mark, is_guess, notices = decimal_mark(
            parsed, rows, chosen=options.decimal, in_file=in_file, delimiter=source.delimiter
        )
        name, values, ambiguous = parsed.cells.name, parsed.likeliest(mark), parsed.ambiguous()
        notices += _number_notices(parsed, values) if name not in wanted else []
        if is_typed and mark == "." and not options.decimal:
            mark, is_guess = (mark, True) if len(ambiguous) else (None, False)
        guessed = (
            parsed.cells.clear(len(rows)).scatter(ambiguous, parsed.cells.gather(ambiguous))
            if is_guess
            else None
        )
        series, format = pl.Series(name, values, nan_to_null=True), NumberFormat(mark, parsed.unit)
        settled[name] = TypedColumn(parsed.cells, series, "number", notices, format, guessed)
    return [d if isinstance(d, TypedColumn) else settled[d.cells.name] for d in drafts]


def _draft(
    cells: pl.Series, wanted: ColumnType | None, rows: NDArray[np.int64], options: ReadOptions
) -> TypedColumn | ParsedNumbers:
    if wanted == "number":
        return parse_numbers(cells)
    if wanted == "date":
        return _as_dates(cells, options, serials=True)
    role = header_role(cells.name)
    if wanted or role == "person_id":
        typed = _as_labels(cells, wanted or "id", rows)
        return typed if wanted else _or_empty(typed)
    parsed = None if role == "name" or mostly_words(cells) else parse_numbers(cells)
    if parsed is not None and parsed.is_numeric():
        found = digits_type(cells, parsed.likeliest(), role)
        return parsed if found == "number" else _as_labels(cells, found, rows)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    sample = sample_of(distinct, _SAMPLE).to_list()
    if look_like_dates(sample):
        dates = _as_dates(cells, options, serials=False)
        if 2 * dates.values.count() > sum(not is_no_score(text) for text in sample):
            return dates
    found = words_type(sample, len(distinct), cells.count(), role)
    if role is None and grade_scale([text for text in sample if not is_no_score(text)]):
        found = "category"
    typed = _or_empty(_as_labels(cells, found, rows))
    if parsed is not None and typed.type != "id" and not np.isnan(parsed.likeliest()).all():
        return replace(typed, notices=[Message("mixed_column", column=cells.name, type=typed.type)])
    return typed


def _as_labels(cells: pl.Series, column_type: ColumnType, rows: NDArray[np.int64]) -> TypedColumn:
    if column_type == "empty":
        return TypedColumn(cells, cells.clear(len(cells)), column_type)
    if column_type == "id":
        return _as_ids(cells, rows)
    values = merge_spellings(cells) if column_type == "category" else read_labels(cells)
    return TypedColumn(cells, values, column_type)


def _as_ids(cells: pl.Series, rows: NDArray[np.int64]) -> TypedColumn:
    ids = read_labels(cells)
    odd = ids.filter(ids.str.contains(f"{_SCIENTIFIC}|[０-９]")).unique()
    ids = replaced(ids, {text: _plain_digits(text) for text in odd})
    notices = []
    if len(odd) and len(lost := ids.str.contains(_SCIENTIFIC).arg_true()):
        notices.append(
            Message("rounded_ids", column=cells.name, rows=row_list(rows[lost.to_numpy()]))
        )
    return TypedColumn(cells, ids, "id", notices)


def _plain_digits(text: str) -> str:
    """An id in ASCII digits, written out in full where scientific notation lost none of them."""
    text = unicodedata.normalize("NFKC", text)
    if match := re.match(_SCIENTIFIC, text):
        decimals, exponent = match[2] or "", int(match[3])
        if len(decimals) == exponent or len(decimals) < exponent < _ROUNDED_FROM_EXPONENT:
            return match[1] + decimals.ljust(exponent, "0")
    return text


def _or_empty(typed: TypedColumn) -> TypedColumn:
    return typed if typed.values.count() else replace(typed, type="empty")


def _as_dates(cells: pl.Series, options: ReadOptions, *, serials: bool) -> TypedColumn:
    try:
        return TypedColumn(cells, read_dates(cells, options.date_order, serials=serials), "date")
    except AmbiguousDatesError:
        notices = [Message("ambiguous_dates", column=cells.name)]
        return TypedColumn(cells, read_labels(cells), "text", notices)


def _could_be_day_counts(name: str, values: Floats) -> bool:
    low, high = _LIVING_DAYS if header_role(name) == "date" else _RECENT_DAYS
    return bool(low < np.fmin.reduce(values) and np.fmax.reduce(values) < high)


def _number_notices(parsed: ParsedNumbers, values: Floats) -> Iterator[Message]:
    name = parsed.cells.name
    if parsed.seen_unit not in ("", "%"):
        yield Message("unit_dropped", column=name, unit=parsed.seen_unit)
    if parsed.seen_unit == "%":
        bare = values[(~parsed.cells.str.contains("[%％]")).fill_null(False).to_numpy()]
        if ((bare > 0) & (bare < 1)).any():
            yield Message("mixed_percentages", column=name)
    if _could_be_day_counts(name, values):
        yield Message("possible_dates", column=name)
