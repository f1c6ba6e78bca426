"""Taking a person's rows out of a table. These run in children, which have polars."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from app.services.datasets.stored import StoredTable

if TYPE_CHECKING:
    from app.tables.table import Table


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
