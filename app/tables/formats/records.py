"""Parquet and JSON rows, whose columns come named: there is no table to find."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.tables.cells import THREE_DECIMALS, clean_text
from app.tables.grid import cell_text, check_size
from app.tables.keys import match_key

PARQUET_SIGNATURE = b"PAR1"


def parquet_columns(path: Path, settings: Settings) -> tuple[list[str], list[pl.Series]]:
    """The file's headers, and its columns as text."""
    try:
        scan = pl.scan_parquet(path, glob=False)
        schema = scan.collect_schema()
        check_size(scan.select(pl.len()).collect().item(), len(schema), settings)
        for name, dtype in schema.items():
            if dtype.is_nested() or dtype == pl.Binary:
                raise InvalidInputError("nested_value.parquet", column=name)
        return schema.names(), [_as_text(values) for values in scan.collect()]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InvalidInputError("damaged_file.parquet") from None


def json_columns(
    rows: Sequence[Mapping[str, object]], settings: Settings
) -> tuple[list[str], list[pl.Series]]:
    """The rows' keys in order of appearance, and their columns as text; absent keys are missing."""
    keys = dict.fromkeys(key for row in rows for key in row)
    check_size(len(rows), len(keys), settings)
    headers: list[str] = []
    columns: list[list[str | None]] = []
    first_with_name: dict[str, int] = {}
    for key in keys:
        cells = [_json_text(row.get(key), number, key) for number, row in enumerate(rows, start=1)]
        twin = first_with_name.setdefault(match_key(clean_text(key)), len(columns))
        # "Score" in some rows and "score" in others are one column; in one row, they are two.
        if twin < len(columns) and not any(
            a and b for a, b in zip(columns[twin], cells, strict=True)
        ):
            columns[twin] = [a or b for a, b in zip(columns[twin], cells, strict=True)]
        else:
            headers.append(key)
            columns.append(cells)
    return headers, [pl.Series(values=cells, dtype=pl.String) for cells in columns]


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    texts = values.cast(pl.String)
    if values.dtype.is_float() or values.dtype.is_decimal():
        return texts.str.replace(f"^({THREE_DECIMALS})$", "${1}0")  # As `cell_text` does.
    return texts


def _json_text(cell: object, row: int, column: str) -> str | None:
    if isinstance(cell, str):
        return clean_text(cell) or None
    if isinstance(cell, list | dict):
        raise InvalidInputError("nested_value.json", row=row, column=column)
    if isinstance(cell, float) and not math.isfinite(cell):
        raise InvalidInputError("not_finite", row=row, column=column, value=str(cell))
    return cell_text(cell)
