"""Commands that work on keys straight in the database, so they need no key and no server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.service import check_platform, read_settings
from app.infra.errors import ConflictError, InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

commands = typer.Typer(
    help="Manage keys straight in the database. Run it on the server, with the server's settings.",
    no_args_is_help=True,
)


@commands.command()
def create(
    name: Annotated[str, typer.Option(help="Who or what the key is for.")] = "recovered admin key",
    role: Annotated[str, typer.Option(help="predict, score, train, admin or monitor.")] = "admin",
    workspace: Annotated[str, typer.Option(help="Where it works.")] = "default",
    owner: Annotated[str | None, typer.Option(help="By default the key itself.")] = None,
) -> None:
    """Make a key and print it. This is the way back in when the admin key is lost."""
    from pydantic import ValidationError

    from app.services.keys.schemas import KeyRequest
    from app.services.keys.service import create_key

    try:
        fields = {"name": name, "role": role, "workspace": workspace, "owner": owner}
        request = KeyRequest.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInputError(
            "invalid_option", option=fault["loc"][0], reason=fault["msg"]
        ) from None
    with _transaction() as db:
        key = create_key(db, request, by=None)
    typer.echo(f"Made the {key.role} key {key.id}. It is shown only this once:", err=True)
    typer.echo(key.key)


@commands.command("list")
def list_keys() -> None:
    """Show each key's id, role, state, name and workspace."""
    from sqlalchemy import select

    from app.infra.database.scope import DEFAULT_WORKSPACE
    from app.services.access.records import KeyRecord

    with _transaction() as db:
        keys = db.scalars(select(KeyRecord).order_by(KeyRecord.created_at)).all()
    for key in keys:
        has_expired = key.expires_at is not None and key.expires_at <= datetime.now(UTC)
        state = "revoked" if key.revoked_at else "expired" if has_expired else "active"
        place = "" if key.workspace == DEFAULT_WORKSPACE else f" (in {key.workspace})"
        typer.echo(f"{key.id}  {key.role:7}  {state:7}  {key.name}{place}")


@commands.command()
def revoke(id: Annotated[str, typer.Argument(help="The key's id, from `keys list`.")]) -> None:
    """Stop a key from working, in every process."""
    from app.services.keys.service import get_key, revoke_key

    with _transaction() as db:
        revoke_key(db, get_key(db, id), by=None)
    typer.echo(f"Revoked the key {id}.")


@contextmanager
def _transaction() -> Iterator["Session"]:
    """In the wrong folder this must fail, not make a new database with a key that opens nothing."""
    check_platform()
    from sqlalchemy import inspect

    from app.infra.database.connection import Database
    from app.infra.database.engines import SQLITE_FILE
    from app.services.access.records import KeyRecord

    settings = read_settings()
    missing = NotFoundError("database_not_found")
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        raise missing
    with closing(Database(settings)) as database, database.write() as db:
        schema, table = inspect(db.connection()), KeyRecord.__tablename__
        if not schema.has_table(table):
            raise missing
        # Migrating here could pull the schema from under an older service that is still running.
        if len(schema.get_columns(table)) < len(KeyRecord.__table__.columns):
            raise ConflictError("database_too_old")
        yield db
