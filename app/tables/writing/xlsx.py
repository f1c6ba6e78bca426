"""A workbook of one sheet, in which text is stored as text.

The libraries that write one hold it all in memory, or keep its rows in a named temporary file,
which a kill would leave behind.
"""

import itertools
import math
import zipfile
from collections.abc import Collection, Iterable
from typing import IO

import polars as pl

from app.infra.errors import TooLargeError
from app.tables.writing import Block, finite

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# With more cells than this, the sheet may outgrow a plain zip.
ZIP64_CELLS = 10_000_000
# A spreadsheet's number for 1970-01-01.
EPOCH = 25569
MAX_DECIMALS = 12

# A cell's style is its place among these, after the plain one and the header's.
_FORMATS = ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", *(f"{0:.{n}f}" for n in range(MAX_DECIMALS + 1))]
_HEADER, _DATE, _MOMENT, _ROUNDED = range(1, 5)
# XML has no control characters, and a reader would take a typed `_x0041_` for the escape of one.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


def write_xlsx(
    file: IO[bytes], blocks: Iterable[Block], row_count: int, estimates: Collection[str] = ()
) -> None:
    """Raises TooLargeError past Excel's own limits.

    Numbers in the columns `estimates` are stored in full, and shown rounded.
    """
    first = next(rest := iter(blocks))
    names = first.frame.columns
    if row_count >= MAX_ROWS or len(names) > MAX_COLUMNS:
        raise TooLargeError("too_large_for_xlsx", most_rows=MAX_ROWS, most_columns=MAX_COLUMNS)
    styles = [_style(values, is_estimate=values.name in estimates) for values in first.frame]
    is_large = row_count * len(names) > ZIP64_CELLS
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, part in _fixed_parts().items():
            book.writestr(name, _DECLARATION + part)
        with book.open("xl/worksheets/sheet1.xml", "w", force_zip64=is_large) as sheet:
            sheet.write(_opening(names, row_count).encode())
            header = Block(pl.DataFrame([[name] for name in names]), {})
            sheet.write(_rows(header, [_HEADER] * len(names), 1))
            row = 2
            for block in itertools.chain([first], rest):
                sheet.write(_rows(block, styles, row))
                row += block.frame.height
            sheet.write(b"</sheetData></worksheet>")


def _style(values: pl.Series, *, is_estimate: bool) -> int:
    if values.dtype in (pl.Date, pl.Datetime):
        return _DATE if values.dtype == pl.Date else _MOMENT
    if not (is_estimate and values.dtype.is_numeric()):
        return 0
    # A typical number shows about three digits.
    typical = finite(values).abs().to_frame().mean().item() or 1
    return _ROUNDED + min(max(2 - math.floor(math.log10(typical)), 0), MAX_DECIMALS)


def _rows(block: Block, styles: list[int], first: int) -> bytes:
    frame = block.frame
    numbers = pl.int_range(first, first + frame.height, eager=True).cast(pl.String)
    row, cells = pl.lit(numbers), []
    for index, (values, style) in enumerate(zip(frame, styles, strict=True)):
        letters = _letters(index)
        cell = _cell(values, letters, row, style)
        if values.name in block.texts:
            cell = cell.fill_null(_cell(block.texts[values.name], letters, row, 0))
        cells.append(cell)
    parts = pl.lit('<row r="'), row, pl.lit('">'), *cells, pl.lit("</row>")
    return str(pl.select(pl.concat_str(parts, ignore_nulls=True).str.join()).item()).encode()


def _cell(values: pl.Series, letters: str, row: pl.Expr, style: int) -> pl.Expr:
    """Null where there is no value."""
    styled = f' s="{style}"' if style else ""
    if values.dtype in (pl.Date, pl.Datetime):
        moments = values.cast(pl.Datetime("ms")) if values.dtype == pl.Date else values
        values = moments.dt.replace_time_zone(None).dt.epoch("ms") / 86_400_000 + EPOCH
    if values.dtype.is_numeric():
        before, content, after = f'"{styled}><v>', pl.lit(finite(values)), "</v></c>"
    else:
        text = pl.lit(values).cast(pl.String).str.slice(0, MAX_CHARACTERS)
        text = text.str.replace_all(r"_(x[0-9A-Fa-f]{4})", "_x005F_${1}")
        before, after = f'"{styled} t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
        content = text.str.replace_many(_ESCAPES)
    return pl.concat_str(pl.lit(f'<c r="{letters}'), row, pl.lit(before), content, pl.lit(after))


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _opening(names: list[str], row_count: int) -> str:
    widths = "".join(
        f'<col min="{at}" max="{at}" width="{min(40, max(18, len(name) + 2))}" customWidth="1"/>'
        for at, name in enumerate(names, start=1)
    )
    return (
        f"{_DECLARATION}<worksheet {_MAIN}>"
        f'<dimension ref="A1:{_letters(len(names) - 1)}{row_count + 1}"/>'
        '<sheetViews><sheetView tabSelected="1" workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews><cols>{widths}</cols><sheetData>"
    )


def _fixed_parts() -> dict[str, str]:
    def relations(**targets: str) -> str:
        each = (
            f'<Relationship Id="rId{number}" Type="{_RELATION}/{kind}" Target="{target}"/>'
            for number, (kind, target) in enumerate(targets.items(), start=1)
        )
        space = f"{_SCHEMAS}/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(each)}</Relationships>'

    # Lower numbers are the built-in formats.
    formats = dict(enumerate(_FORMATS, start=164))
    font = '<sz val="11"/><name val="Calibri"/>'
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="xml" ContentType="application/xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
            f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>'
        ),
        "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relations(
            worksheet="worksheets/sheet1.xml", styles="styles.xml"
        ),
        "xl/workbook.xml": (
            f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
            '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
        ),
        "xl/styles.xml": (
            f"<styleSheet {_MAIN}><numFmts>"
            + "".join(
                f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in formats.items()
            )
            + f"</numFmts><fonts><font>{font}</font><font><b/>{font}</font></fonts>"
            '<fills><fill><patternFill patternType="none"/></fill>'
            '<fill><patternFill patternType="gray125"/></fill></fills>'
            "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
            '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
            '<cellXfs><xf numFmtId="0" fontId="0" xfId="0"/>'
            '<xf numFmtId="0" fontId="1" xfId="0" applyFont="1"/>'
            + "".join(
                f'<xf numFmtId="{n}" fontId="0" xfId="0" applyNumberFormat="1"/>' for n in formats
            )
            + '</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            "</styleSheet>"
        ),
    }
