"""`scorecast move-to-postgres`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.service import check_platform, read_settings
from app.infra.errors import InvalidInputError, NotFoundError


def move_to_postgres(
    file: Annotated[
        Path | None,
        typer.Argument(dir_okay=False, help="By default, the one in SCORECAST_DATA_DIR."),
    ] = None,
) -> None:
    """Copy a stopped service's SQLite database to the Postgres in SCORECAST_DATABASE_URL."""
    check_platform()
    from pydantic import SecretStr

    from app.infra.database.connection import Database
    from app.infra.database.engines import SQLITE_FILE, database_url
    from app.server.transfer import transfer

    settings = read_settings()
    if settings.database_url is None or database_url(settings).get_backend_name() == "sqlite":
        raise InvalidInputError("not_postgres")
    if not (file := (file or settings.data_dir / SQLITE_FILE).resolve()).is_file():
        raise NotFoundError("no_database", source=file)
    on_sqlite = settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{file}")})
    with closing(Database(on_sqlite)) as source, closing(Database(settings)) as target:
        counts = transfer(source, target)
    copied = ", ".join(
        f"{name}: {counts[name]}" for name in ("datasets", "versions", "jobs", "keys")
    )
    print(f"Copied everything ({copied}). Start the service with this SCORECAST_DATABASE_URL.")
    print(f"Then delete {file}: it holds students' data, and erasures no longer reach it.")
