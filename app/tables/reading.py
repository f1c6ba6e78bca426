"""A file or JSON rows to a typed table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from app.infra.errors import InvalidInputError, TooLargeError
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE, Settings
from app.tables.formats.opening import open_grid
from app.tables.formats.records import PARQUET_SIGNATURE, json_columns, parquet_columns
from app.tables.grid import check_size
from app.tables.inference.deciding import type_columns
from app.tables.inference.missing import (
    missing_notices,
    unread_cells,
    without_flagged_zeros,
    without_missing_codes,
)
from app.tables.layout.finding import TextTable, find_table
from app.tables.layout.header import column_names
from app.tables.options import Container, ReadOptions, Source
from app.tables.pivot import pivot
from app.tables.profiling import profile
from app.tables.table import Table
from app.tables.threads import each_column

MAX_NOTICES_OF_A_KIND = 50


def read_file(path: Path, options: ReadOptions, settings: Settings) -> Table:
    """Read a file of any supported format, whatever its name.

    Raises InvalidInputError, naming the option that settles it where there is one, or
    TooLargeError. A hostile workbook can exhaust memory, so call this in a capped process.
    """
    if path.stat().st_size > settings.max_upload_mb * MEGABYTE:
        raise TooLargeError("file_too_large", megabytes=settings.max_upload_mb)
    with path.open("rb") as file:
        signature = file.read(len(PARQUET_SIGNATURE))
    if signature == PARQUET_SIGNATURE:
        found = _named(*parquet_columns(path, settings), "parquet", options)
    else:
        found = find_table(open_grid(path, signature, options, settings), options)
    return _typed(found, options, settings)


def read_rows(
    rows: Sequence[Mapping[str, object]], options: ReadOptions, settings: Settings
) -> Table:
    """Read JSON rows by the rules for a file's cells. Every row is data."""
    return _typed(_named(*json_columns(rows, settings), "json", options), options, settings)


def _named(
    headers: list[str], columns: list[pl.Series], container: Container, options: ReadOptions
) -> TextTable:
    if not columns or not len(columns[0]):
        raise InvalidInputError("no_rows.json")
    names, notices = column_names(headers, options)
    named = [cells.alias(name) for name, cells in zip(names, columns, strict=True)]
    return TextTable(named, np.arange(len(named[0])) + 1, Source(container=container), notices)


def _typed(found: TextTable, options: ReadOptions, settings: Settings) -> Table:
    rows, notices = found.source_rows, list(found.notices)
    check_size(len(rows), len(found.columns), settings)
    if found.source.encoding not in (None, "utf-8", "utf-16") and not options.encoding:
        notices.append(Message("encoding_guessed", encoding=found.source.encoding))
    typed = type_columns(found.columns, rows, found.source, options)
    values = {column.values.name: column.values for column in typed}
    unread = {}
    for column in typed:
        if (texts := unread_cells(column)) is not None:
            unread[column.values.name] = texts
        notices += column.notices + missing_notices(column, texts, rows)
        if column.guessed is not None:
            guessed = column.guessed
            unread[column.values.name] = guessed if texts is None else texts.fill_null(guessed)
    if not options.keep_flagged_zeros:
        changed, zero_notices = without_flagged_zeros(typed, rows)
        values |= changed
        notices += zero_notices
    for name in () if options.keep_missing_codes else values:
        values[name], code_notices = without_missing_codes(values[name], rows)
        notices += code_notices
    columns = each_column(
        lambda c: profile(values[c.values.name], c.type, format=c.format), typed, len(rows)
    )
    table = Table(pl.DataFrame(values), columns, rows, unread, _bounded(notices), found.source)
    if options.pivot_names is not None:
        return pivot(table, options.pivot_names, options, settings)
    if options.pivot_values or options.pivot_index:
        raise InvalidInputError("invalid_pivot.names")
    return table


def _bounded(notices: list[Message]) -> list[Message]:
    seen: Counter[str] = Counter()
    kept = []
    for notice in notices:
        seen[notice.code] += 1
        if seen[notice.code] <= MAX_NOTICES_OF_A_KIND:
            kept.append(notice)
    for code, count in seen.items():
        if count > MAX_NOTICES_OF_A_KIND:
            kept.append(Message(f"{code}.more_columns", count=count - MAX_NOTICES_OF_A_KIND))
    return kept
