"""Brings a database up to this program's schema."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS

from app.infra.database.connection import Database
from app.infra.errors import ConflictError, UnavailableError

# Postgres: no privilege, and no schema that the role may create tables in.
NOT_PERMITTED = ("42501", "3F000")


def migrate(database: Database) -> None:
    """Safe to run from several processes at once: one migrates while the others wait."""
    _check_connection(database)
    config = Config()
    config.set_main_option("script_location", "app.migrations:.")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with _one_at_a_time(database), _naming_missing_rights(database):
        with database.alter() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise ConflictError("database_too_new", current=current)
            if current is None and not database.is_sqlite:
                _check_encoding(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        DBOS.migrate(database.url.render_as_string(hide_password=False))
    # The last process may have stopped between a deletion and this.
    database.empty_log()


def _check_connection(database: Database) -> None:
    """At start-up the operator needs the driver's own words, which name no password."""
    try:
        with database.engine.connect() as connection:
            sa.inspect(connection).get_table_names()
    except sa.exc.DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise UnavailableError(
            "database_unavailable.at_start", url=database.url.set(query={}), reason=reason
        ) from None


def _check_encoding(connection: sa.Connection) -> None:
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
        raise ConflictError("database_encoding", encoding=encoding)


@contextmanager
def _naming_missing_rights(database: Database) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) not in NOT_PERMITTED:
            raise
        reason, url = str(error.orig).partition("\n")[0], database.url
        raise ConflictError(
            "database_rights", reason=reason, name=url.database, role=url.username
        ) from None


@contextmanager
def _one_at_a_time(database: Database) -> Iterator[None]:
    """SQLite's switch to WAL fails at once, without waiting, if another process is switching."""
    if not database.is_sqlite:
        yield
        return
    with Path(f"{database.file}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        database.execute(sa.text("PRAGMA journal_mode=WAL"))
        yield
