"""A file's cells as text, before anything is known about where its table lies."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import TooLargeError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.tables.cells import THREE_DECIMALS, number_text
from app.tables.options import Source

# Room for titles, headers and footers, which don't count against the limits.
_MARGIN_ROWS = 100
_THREE_DECIMALS = re.compile(THREE_DECIMALS)


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame  # Strings, null where empty. Index i is the file's row i + 1.
    source: Source
    lengths: NDArray[np.int64] | None = None  # Cells on each line of delimited text.
    blank_tail: int = 0  # Empty lines after the last of `cells`.
    notices: list[Message] = field(default_factory=list)


def text_frame(rows: Iterable[Sequence[str | None]]) -> pl.DataFrame:
    columns = enumerate(zip_longest(*rows))
    return pl.DataFrame([pl.Series(str(index), cells, pl.String) for index, cells in columns])


def cell_text(cell: object) -> str | None:
    """A value that came with a type, as text that reads back as that value."""
    if isinstance(cell, float):
        text = number_text(cell)
        # With a fourth decimal, 1.234 can't be taken for a thousand among decimal commas.
        return text + "0" if text[-4:-3] == "." and _THREE_DECIMALS.fullmatch(text) else text
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return None if cell is None else str(cell)


def check_extent(rows: int, columns: int, settings: Settings) -> None:
    """Refuse a grid that is too large to hold a table within the limits, before building it."""
    check_size(max(0, rows - _MARGIN_ROWS), columns, settings)


def check_size(rows: int, columns: int, settings: Settings) -> None:
    for count, limit, id in (
        (rows, settings.max_rows, "too_many_rows.table"),
        (columns, settings.max_columns, "too_many_columns"),
        (rows * columns, settings.max_cells, "too_many_cells"),
    ):
        if count > limit:
            raise TooLargeError(id, limit=limit)
