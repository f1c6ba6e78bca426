"""CSV in which no cell can run as a formula."""

from collections.abc import Iterable, Mapping
from typing import IO

import polars as pl

from app.tables.writing import Block, finite

# Spreadsheets skip leading space, and some take the full-width signs too.
_FORMULA = r"^[\s\x00-\x1f\u200b\ufeff]*[=+\-@＝＋－＠]|^[\t\r\n]"
_HARMLESS = r"^([-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?|[-+])$"
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one,
# even inside quotes that did not open that cell.
_LATER_FORMULA = r'([;\t\r\n][ "]*)([=@＝＠]|[-+＋－][^0-9\s]|[-+＋－][0-9.]+[-+*/^&(|])'


def write_csv(file: IO[bytes], blocks: Iterable[Block]) -> None:
    """UTF-8 with a byte-order mark, for Excel. Text that could run gets a leading apostrophe."""
    for index, (frame, texts) in enumerate(blocks):
        if index == 0:
            headers = _defused(pl.Series(frame.columns, dtype=pl.String))
            pl.DataFrame([[header] for header in headers]).write_csv(
                file, include_bom=True, include_header=False, line_terminator="\r\n"
            )
        pl.DataFrame([_with_texts(_for_csv(values), texts) for values in frame]).write_csv(
            file, include_header=False, line_terminator="\r\n", datetime_format="%F %T"
        )


def _for_csv(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        values = finite(values)
        # Scores that came in as 12 should not go out as 12.0.
        whole = ((values == values.floor()) & (values.abs() < 1e15)).all()
        return values.cast(pl.Int64) if whole else values
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values
    return _defused(values.cast(pl.String))


def _with_texts(values: pl.Series, texts: Mapping[str, pl.Series]) -> pl.Series:
    if values.name not in texts:
        return values
    return values.cast(pl.String).fill_null(_defused(texts[values.name]))


def _defused(texts: pl.Series) -> pl.Series:
    if not texts.str.contains(f"{_FORMULA}|{_LATER_FORMULA}").any():
        return texts
    risky = (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)
    guarded = ("'" + texts).zip_with(risky, texts)
    return guarded.str.replace_all(_LATER_FORMULA, "${1}'${2}").alias(texts.name)
