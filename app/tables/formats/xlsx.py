"""What an XLSX file holds that calamine does not tell, or tells too late."""

import re
import zipfile
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from xml.etree import ElementTree

from app.infra.errors import TooLargeError
from app.infra.settings import Settings
from app.tables.grid import cell_text, check_extent

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_PADDED = re.compile(r"(0{2,40})(;.*)?")
_LITERALS = re.compile(r'"[^"]*"|\\.')
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^<>/]*><(?:\w+:)?(?:v|f|is)\b')
_QUICKLY_SEARCHED_BYTES = 1 << 20
_STYLES, _BOOK, _LINKS = "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def check_sheet_extent(path: Path, sheet_name: str, settings: Settings) -> None:
    """Refuse a sheet with a far-off cell before calamine spends gigabytes on the gap."""
    with zipfile.ZipFile(path) as archive:
        part = _sheet_part(archive, sheet_name)
        if part is None:
            return
        with archive.open(part) as file:
            declared = _DIMENSION.search(file.read(4096))
        # The declared size may be wrong, and includes cells that are only formatted. It serves
        # just to spare a large sheet the search.
        if declared and archive.getinfo(part).file_size > _QUICKLY_SEARCHED_BYTES:
            with suppress(TooLargeError):
                check_extent(int(declared[2]), _column_index(declared[1]) + 1, settings)
                return
        rows = 0
        letters: dict[bytes, int] = {}
        for cell in _FILLED_CELL.finditer(archive.read(part)):
            if int(cell[2]) > rows or cell[1] not in letters:
                rows = max(rows, int(cell[2]))
                letters[cell[1]] = _column_index(cell[1])
                check_extent(rows, max(letters.values()) + 1, settings)


def apply_number_formats(path: Path, sheet_name: str, rows: list[list[str | None]]) -> None:
    """Rewrite cells as the sheet shows them, and as its CSV would hold them: 0042, 85%."""
    with zipfile.ZipFile(path) as archive:
        formats = _telling_formats(archive)
        part = _sheet_part(archive, sheet_name) if formats else None
        if part is None:
            return
        xml = archive.read(part)
    styled = rb'<(?:\w+:)?c(?=[^>]* s="(%b)")(?![^>]* t="[^n])[^>]* r="([A-Z]{1,3})(\d{1,7})"'
    for match in re.finditer(styled % "|".join(formats).encode(), xml):
        row, column = int(match[3]) - 1, _column_index(match[2])
        if row < len(rows) and column < len(rows[row]) and (text := rows[row][column]):
            rows[row][column] = _shown(text, formats[match[1].decode()])


def _telling_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """By style number, the format codes that pad or show a percentage."""
    if _STYLES not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read(_STYLES))
    codes = _BUILT_IN | {
        entry.get("numFmtId", ""): _LITERALS.sub("", entry.get("formatCode", ""))
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(i): code for i, code in enumerate(used) if "%" in code or _PADDED.fullmatch(code)}


def _sheet_part(archive: zipfile.ZipFile, sheet_name: str) -> str | None:
    if not {_BOOK, _LINKS} <= set(archive.namelist()):
        return None
    link_ids = [
        value
        for sheet in ElementTree.fromstring(archive.read(_BOOK)).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if sheet.get("name") == sheet_name and key.endswith("}id")
    ]
    for link in ElementTree.fromstring(archive.read(_LINKS)):
        part = "xl/" + link.get("Target", "").removeprefix("/xl/")
        if link.get("Id") in link_ids and part in archive.namelist():
            return part
    return None


def _column_index(letters: bytes) -> int:
    index = 0
    for letter in letters:
        index = index * 26 + letter - ord("A") + 1
    return index - 1


def _shown(text: str, code: str) -> str:
    if padded := _PADDED.fullmatch(code):
        return text.zfill(len(padded[1])) if text.isdigit() else text
    try:
        # In binary, 0.57 * 100 is 56.99999999999999.
        return f"{cell_text(float(Decimal(text) * 100))}%"
    except InvalidOperation:
        return text
