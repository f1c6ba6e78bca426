"""A frame as a file that is safe to open in a spreadsheet."""

import io
import math
from collections.abc import Collection, Mapping

import polars as pl
import xlsxwriter

from app.infra.errors import TooLargeError

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_576, 16_384, 32_767

# By column: what to write where it has no value, such as the 缺考 that stood in the user's file.
Texts = Mapping[str, pl.Series]

# Spreadsheets skip leading space, and some take the full-width signs too.
_FORMULA = r"^[\s\x00-\x1f\u200b\ufeff]*[=+\-@＝＋－＠]|^[\t\r\n]"
_HARMLESS = r"^([-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?|[-+])$"
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one,
# even inside quotes that did not open that cell.
_LATER_FORMULA = r'([;\t\r\n][ "]*)([=@＝＠]|[-+＋－][^0-9\s]|[-+＋－][0-9.]+[-+*/^&(|])'


def write_csv(frame: pl.DataFrame, texts: Texts | None = None) -> bytes:
    """UTF-8 with a byte-order mark, for Excel. Text that could run gets a leading apostrophe."""
    headers = _defused(pl.Series(frame.columns, dtype=pl.String))
    buffer = io.BytesIO()
    pl.DataFrame([[header] for header in headers]).write_csv(
        buffer, include_bom=True, include_header=False, line_terminator="\r\n"
    )
    pl.DataFrame([_with_texts(_for_csv(values), texts or {}) for values in frame]).write_csv(
        buffer, include_header=False, line_terminator="\r\n", datetime_format="%F %T"
    )
    return buffer.getvalue()


def write_xlsx(
    frame: pl.DataFrame, texts: Texts | None = None, estimates: Collection[str] = ()
) -> bytes:
    """One sheet in which text is stored as text. Raises TooLargeError past Excel's own limits.

    Numbers in the columns `estimates` are stored in full, and shown rounded.
    """
    if frame.height >= XLSX_ROWS or frame.width > XLSX_COLUMNS:
        raise TooLargeError("too_large_for_xlsx", most_rows=XLSX_ROWS, most_columns=XLSX_COLUMNS)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        writers, columns = [], []
        for index, values in enumerate(frame):
            if values.dtype.is_numeric():
                values = _finite(values)
                short = book.add_format(_rounding(values)) if values.name in estimates else None
                writers.append((sheet.write_number, short))
            elif values.dtype in (pl.Date, pl.Datetime):
                writers.append((sheet.write_datetime, day if values.dtype == pl.Date else moment))
            else:
                writers.append((sheet.write_string, None))
                values = values.cast(pl.String).str.slice(0, XLSX_CHARACTERS)
            columns.append(values)
            sheet.set_column(index, index, min(40, max(18, len(values.name) + 2)))
            sheet.write_string(0, index, values.name, bold)
        sheet.freeze_panes(1, 0)
        texts_at = {frame.get_column_index(name): each for name, each in (texts or {}).items()}
        for row, cells in enumerate(pl.DataFrame(columns).iter_rows(), start=1):
            for index, cell in enumerate(cells):
                if cell is not None:
                    write, style = writers[index]
                    write(row, index, cell, style)
                elif index in texts_at and (text := texts_at[index][row - 1]) is not None:
                    sheet.write_string(row, index, text[:XLSX_CHARACTERS])
    return buffer.getvalue()


def _rounding(numbers: pl.Series) -> dict[str, str]:
    """A format that shows a typical number to about three digits."""
    typical = numbers.abs().to_frame().mean().item() or 1
    decimals = min(max(2 - math.floor(math.log10(typical)), 0), 12)
    return {"num_format": f"{0:.{decimals}f}"}


def _for_csv(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        values = _finite(values)
        # Scores that came in as 12 should not go out as 12.0.
        whole = ((values == values.floor()) & (values.abs() < 1e15)).all()
        return values.cast(pl.Int64) if whole else values
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values
    return _defused(values.cast(pl.String))


def _with_texts(values: pl.Series, texts: Texts) -> pl.Series:
    if values.name not in texts:
        return values
    return values.cast(pl.String).fill_null(_defused(texts[values.name]))


def _finite(numbers: pl.Series) -> pl.Series:
    return numbers.set(~numbers.is_finite(), None) if numbers.dtype.is_float() else numbers


def _defused(texts: pl.Series) -> pl.Series:
    if not texts.str.contains(f"{_FORMULA}|{_LATER_FORMULA}").any():
        return texts
    risky = (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)
    guarded = ("'" + texts).zip_with(risky, texts)
    return guarded.str.replace_all(_LATER_FORMULA, "${1}'${2}").alias(texts.name)
