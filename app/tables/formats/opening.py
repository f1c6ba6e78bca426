"""Telling a file's format from its content."""

import re
from pathlib import Path

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.tables.formats.delimited import read_delimited
from app.tables.formats.markup import read_markup
from app.tables.formats.text import decode_text
from app.tables.formats.workbook import read_workbook
from app.tables.grid import Grid
from app.tables.options import ReadOptions

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    r"\s*(mime-version:|<(!--|!doctype|\?xml|html|head|body|meta|style|table|div|h\d|p\b|center))",
    re.IGNORECASE,
)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_BINARY = re.compile(r"^%PDF|^\{\\rtf|(?:[\x01-\x08\x0e-\x19][^\x01-\x08\x0e-\x19]{0,99}){8}")


def open_grid(path: Path, signature: bytes, options: ReadOptions, settings: Settings) -> Grid:
    """The cells of a workbook or a text file that begins with the bytes `signature`."""
    if signature in _WORKBOOK_SIGNATURES:
        return read_workbook(path, options, settings)
    text, encoding = decode_text(
        path.read_bytes(), [options.encoding] if options.encoding else settings.encodings
    )
    opening = text[:4096]
    if _BINARY.search(opening):
        raise InvalidInputError("unsupported_file.binary")
    if _JSON.match(opening):
        raise InvalidInputError("unsupported_file.json")
    if _MARKUP.match(opening):
        return read_markup(text, encoding, settings)
    data = text.encode()
    del text  # At the size limit, each copy is hundreds of megabytes.
    return read_delimited(data, encoding, options, settings)
