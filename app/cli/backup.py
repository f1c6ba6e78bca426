"""`scorecast backup`: a consistent copy of a SQLite database that is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.service import check_platform, read_settings
from app.infra.errors import ConflictError, InvalidInputError, NotFoundError, UnavailableError
from app.infra.files import private_file_even_if_killed


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Copy the SQLite database, while the service runs or not."""
    check_platform()
    from app.infra.database.engines import database_url

    url = database_url(read_settings())
    if url.get_backend_name() != "sqlite":
        raise InvalidInputError("not_sqlite")
    source = Path(str(url.database)).resolve()
    if not source.is_file():
        raise NotFoundError("no_database", source=source)
    if str(file.resolve()) in (f"{source}{ending}" for ending in ("", "-wal", "-shm")):
        raise ConflictError("file_in_use.database", file=file)
    if file.exists() and not force:
        raise ConflictError("file_exists", file=file)
    try:
        _copy(source, file)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", error)
        raise UnavailableError("backup_failed", file=file, reason=reason) from None
    print(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB). It holds students' data.")


def _copy(source: Path, target: Path) -> None:
    with private_file_even_if_killed(target) as partial:
        with closing(sqlite3.connect(source, timeout=30)) as live:
            # One snapshot that blocks no writer, without the pages that deletions freed.
            live.execute("VACUUM INTO ?", [str(partial)])
        with closing(sqlite3.connect(partial)) as copy:
            if copy.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError("the copy failed its integrity check")
