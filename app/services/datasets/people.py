"""Finding a person in a table and taking their rows out, for erasures and later uploads alike."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from app.engine.arrays import BoolArray
from app.infra.messages.message import Cell, without_cells
from app.services.datasets.stored import StoredTable
from app.tables.columns import Column
from app.tables.keys import cased_key, loose_key, match_key

if TYPE_CHECKING:
    import polars as pl

    from app.tables.table import Table


def rough_key(id: str) -> str:
    """Ids that share it may be one person's: a spreadsheet drops leading zeros."""
    return match_key(id).lstrip("0")


def id_key(id: str, *, is_cased: bool) -> str:
    """Ids that share it are one person's."""
    return cased_key(id) if is_cased else match_key(id)


def id_columns(columns: Sequence[Column], headers: Collection[str]) -> list[str]:
    """Where an id may stand: under these `loose_key`s, and then wherever there are words.

    A score that equals a short id is a coincidence.
    """
    named = [column.name for column in columns if loose_key(column.name) in headers]
    worded = [column.name for column in columns if column.type in ("id", "text", "category")]
    return list(dict.fromkeys(named + worded))


def holding(labels: "pl.Series", wanted: list[str]) -> BoolArray:
    return labels.is_in(wanted).fill_null(False).to_numpy()


def redacted(document: Any, texts: Iterable[str], *, is_cased: bool = False) -> Any:
    """A JSON document whose messages no longer quote these texts."""
    keys = {id_key(Cell(text).text or "", is_cased=is_cased) for text in texts}
    return without_cells(document, lambda text: id_key(text, is_cased=is_cased) in keys)


def own_texts(table: "Table", rows: list[int]) -> set[str]:
    """The text that is in these rows and in no other."""
    import polars as pl

    own: set[str] = set()
    for texts in (*table.frame.select(pl.col(pl.String)), *table.unread.values()):
        theirs, others = texts.gather(rows).drop_nulls(), texts.clone().scatter(rows, None)
        own.update(theirs.filter(~theirs.is_in(others.implode())))
    return own


def without_rows(stored: StoredTable, table: "Table", rows: Sequence[int]) -> StoredTable:
    """`table` is `stored`, opened."""
    rest = table.take(np.delete(np.arange(stored.row_count), rows))
    notices = stored.notices if rest.row_count else []
    return StoredTable.of(replace(rest, notices=notices, source=stored.source))
