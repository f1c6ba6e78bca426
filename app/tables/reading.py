"""A file or JSON rows to a typed table."""

from pathlib import Path

import numpy as np
import polars as pl

from app.settings import Settings
from app.tables.cells import read_label
from app.tables.columns import ColumnType
from app.tables.options import ReadOptions, Source
from app.tables.profiling import profile
from app.tables.table import Table


def read_file(path: Path, options: ReadOptions, settings: Settings) -> Table:
    data = path.read_bytes()
    delimiter = max(",;\t|", key=data.partition(b"\n")[0].decode().count)
    cells = pl.read_csv(data, separator=delimiter, infer_schema=False)
    return _typed(cells, Source(container="text", delimiter=delimiter), first_row=2)


def read_rows(rows: list[dict[str, object]], options: ReadOptions, settings: Settings) -> Table:
    names = dict.fromkeys(name for row in rows for name in row)
    cells = pl.DataFrame(
        [pl.Series(n, [read_label(row.get(n)) for row in rows], pl.String) for n in names]
    )
    return _typed(cells, Source(container="json"), first_row=1)


def _typed(cells: pl.DataFrame, source: Source, first_row: int) -> Table:
    typed: list[tuple[pl.Series, ColumnType]] = []
    for texts in cells:
        numbers = texts.cast(pl.Float64, strict=False)
        if texts.null_count() == len(texts):
            typed.append((texts, "empty"))
        elif numbers.null_count() == texts.null_count():
            typed.append((numbers, "number"))
        else:
            typed.append((texts, "id" if texts.n_unique() == len(texts) else "category"))
    frame = pl.DataFrame([values for values, _ in typed])
    columns = [profile(*pair) for pair in typed]
    return Table(frame, columns, np.arange(cells.height) + first_row, source=source)
