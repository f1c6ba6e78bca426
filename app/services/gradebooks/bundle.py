"""Reads a OneRoster 1.1 or 1.2 CSV bundle. Nothing is unpacked to disk: it may hold passwords."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedReader
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message
from app.infra.settings import MEGABYTE, Settings
from app.services.gradebooks.gradebook import LAYOUTS, Gradebook, Source, empty_table, typed
from app.tables.formats.archives import check_unpacked_size

VERSIONS = ("1.1", "1.2")
BLOCK_BYTES = 8 * MEGABYTE

# zipfile raises RuntimeError for a password and for a kind of compression that it lacks.
_DAMAGE = (BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError, UnicodeDecodeError)
_MANIFEST = {
    "name": Source(("propertyName",), required=True),
    "value": Source(("value",), required=True),
}


def read_bundle(path: Path, settings: Settings, *, demographics: bool) -> Gradebook:
    tables = [table for table in LAYOUTS if demographics or table != "demographics"]
    try:
        with ZipFile(path) as archive:
            members = _members(archive, tables)
            check_unpacked_size(members.values(), settings, advice=Message("advice.export_less"))
            manifest = next(_blocks(archive, members["manifest"]))
            _check_manifest(_read_csv(manifest, "manifest", _MANIFEST), tables)
            _check_present(members, tables)
            return {table: _read_table(archive, members.get(table), table) for table in tables}
    except _DAMAGE:
        raise InvalidInputError("damaged_file.bundle") from None


def _members(archive: ZipFile, tables: Sequence[str]) -> dict[str, ZipInfo]:
    """The files beside the manifest, which is in a folder if someone zipped the folder."""
    files = {
        PurePosixPath(member.filename.replace("\\", "/").lower()): member
        for member in archive.infolist()
    }
    manifests = [path for path in files if path.name == "manifest.csv"]
    if len(manifests) != 1:
        raise InvalidInputError(
            "invalid_oneroster.several" if manifests else "invalid_oneroster.no_manifest",
            count=len(manifests),
        )
    paths = {name: manifests[0].with_stem(name.lower()) for name in ("manifest", *tables)}
    return {name: files[path] for name, path in paths.items() if path in files}


def _check_manifest(manifest: pl.DataFrame, tables: Sequence[str]) -> None:
    cells = manifest.select(pl.all().str.strip_chars().str.to_lowercase().fill_null(""))
    values = dict(cells.rows())
    version = values.get("oneroster.version", "")
    if not version.startswith(VERSIONS):
        raise InvalidInputError("invalid_oneroster.version", cell=Cell(version))
    if deltas := [f"{t}.csv" for t in tables if values.get(f"file.{t.lower()}") == "delta"]:
        raise InvalidInputError("delta_bundle", files=deltas)


def _check_present(members: Mapping[str, ZipInfo], tables: Sequence[str]) -> None:
    if absent := [f"{t}.csv" for t in tables if LAYOUTS[t].required and t not in members]:
        if absent == ["demographics.csv"]:
            raise InvalidInputError("invalid_oneroster.no_demographics")
        raise InvalidInputError("invalid_oneroster.incomplete", files=absent)


def _read_table(archive: ZipFile, member: ZipInfo | None, table: str) -> pl.DataFrame:
    if member is None:
        return empty_table(table)
    columns = LAYOUTS[table].columns
    parts, first_row = [], 2
    for block in _blocks(archive, member):
        texts = _read_csv(block, table, columns)
        parts.append(typed(texts, columns, Message("place.bundle", table=table), first_row))
        first_row += len(texts)
    return pl.concat(parts)


def _blocks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    """Runs of whole rows, each under the header, so that a large file is never all in memory."""
    with BufferedReader(archive.open(member)) as file:  # type: ignore[type-var]
        header = file.readline()
        while True:
            pieces = [header, file.read(BLOCK_BYTES), file.readline()]
            quotes = sum(piece.count(b'"') for piece in pieces)
            while quotes % 2 and (line := file.readline()):
                pieces.append(line)
                quotes += line.count(b'"')
            yield b"".join(pieces)
            if not file.peek():
                return


def _read_csv(data: bytes, table: str, columns: Mapping[str, Source]) -> pl.DataFrame:
    try:
        scan = pl.scan_csv(data, infer_schema=False)
        headers = {name.strip().lower(): name for name in scan.collect_schema()}
        return scan.select(
            _column(headers, source, table).alias(name) for name, source in columns.items()
        ).collect()
    except pl.exceptions.PolarsError:
        # polars quotes the line, which may hold a name or a password.
        raise InvalidInputError("invalid_oneroster.csv", table=table) from None


def _column(headers: Mapping[str, str], source: Source, table: str) -> pl.Expr:
    if found := [headers[name.lower()] for name in source.headers if name.lower() in headers]:
        return pl.coalesce(found)
    if source.required:
        raise InvalidInputError("invalid_oneroster.column", table=table, column=source.headers[0])
    return pl.lit(None, pl.String)
