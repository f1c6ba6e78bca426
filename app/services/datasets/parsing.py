"""Turns an upload into a table, in a capped child: a tiny workbook can unpack to gigabytes."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, TypeVar

from app.infra import child_process
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.infra.web.bodies import decode
from app.services.datasets.schemas import RowsRequest
from app.services.datasets.stored import StoredTable
from app.tables.options import ReadOptions

# `np.unique` imports numpy.ma on its first call, which each child would otherwise pay for.
PRELOAD = (__name__, "app.tables.reading", "numpy.ma")

Parsed = TypeVar("Parsed")


def parse_in_child(
    parse: Callable[..., Parsed], file: IO[bytes], settings: Settings, *arguments: object
) -> Parsed:
    """`parse(path, settings, *arguments)`, within the limits on parsing."""
    shared = child_process.SharedFile(file)
    return child_process.run(parsing_limits(settings), parse, shared, settings, *arguments)


def parsing_limits(settings: Settings) -> child_process.Limits:
    return child_process.Limits(
        Message("activity.reading"), "PARSE", settings.parse_seconds, settings.parse_memory_mb
    )


def parse_file(path: Path, settings: Settings, options: ReadOptions) -> StoredTable:
    from app.tables.reading import read_file

    return StoredTable.of(read_file(path, options, settings))


def parse_rows(path: Path, settings: Settings) -> tuple[str, StoredTable]:
    """The dataset's name and table, from the JSON of a `RowsRequest`."""
    from app.tables.reading import read_rows

    request = decode(RowsRequest, path.read_bytes())
    options = ReadOptions(types=request.types)
    return request.name, StoredTable.of(read_rows(request.rows, options, settings))
