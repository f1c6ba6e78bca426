"""Alembic's entry point, both for the service and for the `alembic` command."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection

from app.infra.database.connection import Database
from app.infra.database.records import Record, UtcDateTime
from app.infra.settings import Settings


def include_name(name: str | None, kind: str, parents: Any) -> bool:
    """On SQLite, DBOS keeps its tables beside ours and migrates them itself."""
    return kind != "table" or name in Record.metadata.tables


def render_item(kind: str, item: object, autogen_context: Any) -> str | Literal[False]:
    """A migration must not depend on code that may change."""
    return "sa.DateTime()" if isinstance(item, UtcDateTime) else False


def run(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=Record.metadata,
        include_name=include_name,
        render_item=render_item,
        render_as_batch=True,
    )
    with context.begin_transaction():
        context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    # Comparing the schema needs every feature's records, and the application imports them all.
    import app.server.application  # noqa: F401

    with Database(Settings()).alter() as connection:
        run(connection)
