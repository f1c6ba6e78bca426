"""XLSX, XLS and ODS."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.tables.formats.archives import check_unpacked_size
from app.tables.formats.xlsx import apply_number_formats, check_sheet_extent
from app.tables.grid import Grid, cell_text, check_extent, text_frame
from app.tables.keys import match_key
from app.tables.options import Container, ReadOptions, Source

# A sheet this many times smaller than the largest is taken for a cover or for notes.
_MINOR_SHEET = 5
_DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ParseError, OSError, EOFError, RuntimeError,
    ValueError, OverflowError,
)  # fmt: skip


def read_workbook(path: Path, options: ReadOptions, settings: Settings) -> Grid:
    try:
        container = _container(path, settings)
        # Given a path, calamine would go by its extension.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:

            def load(name: str) -> CalamineSheet:
                if container == "xlsx":
                    check_sheet_extent(path, name, settings)
                return book.get_sheet_by_name(name, load_merged_cells=container != "ods")

            sheet, notices = _choose_sheet(book, options.sheet, load)
        last_row, last_column = sheet.end or (0, 0)
        check_extent(last_row + 1, last_column + 1, settings)
        rows = [
            [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row]
            for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
        ]
        if container == "xlsx":
            apply_number_formats(path, sheet.name, rows)
    except PasswordError:
        raise InvalidInputError("protected_file") from None
    except BaseException as error:
        # Some damage makes calamine panic, with a class that can't be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InvalidInputError("damaged_file.workbook") from None
    if container != "ods":
        _fill_merged_rows(rows, sheet)
    return Grid(text_frame(rows), Source(container=container, sheet=sheet.name), notices=notices)


def _container(path: Path, settings: Settings) -> Container:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return "xls"
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    check_unpacked_size(members, settings, advice=Message("advice.save_as_csv"))
    if any(member.filename.lower().startswith("xl") for member in members):
        return "xlsx"
    if any(member.filename == "content.xml" for member in members):
        return "ods"
    raise InvalidInputError("unsupported_file.zip")


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, load: Callable[[str], CalamineSheet]
) -> tuple[CalamineSheet, list[Message]]:
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = [sheet.name for sheet in worksheets]
        by_key = {str(number): name for number, name in enumerate(names, start=1)}
        by_key |= {match_key(name): name for name in names}
        if match_key(wanted) not in by_key:
            raise InvalidInputError("unknown_sheet", wanted=wanted, names=names)
        return load(by_key[match_key(wanted)]), []
    loaded = (load(sheet.name) for sheet in worksheets)
    filled = [sheet for sheet in loaded if sheet.height]
    if not filled:
        raise InvalidInputError("empty_file.workbook")
    hidden = {sheet.name for sheet in worksheets if sheet.visible != SheetVisibleEnum.Visible}
    shown = [sheet for sheet in filled if sheet.name not in hidden] or filled
    largest = max(sheet.height * sheet.width for sheet in shown)
    chosen = next(sheet for sheet in shown if sheet.height * sheet.width * _MINOR_SHEET > largest)
    if len(filled) == 1:
        return chosen, []
    return chosen, [Message("other_sheets", sheet=chosen.name, count=len(filled) - 1)]


def _fill_merged_rows(rows: list[list[str | None]], sheet: CalamineSheet) -> None:
    """A cell merged down several rows, such as a class's name, belongs to each of them."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
