"""Transactions on SQLite or Postgres.

Writers take turns on both databases. Their transactions are short, and in return a writer can
check and then change anything without a race, and event numbers commit in order.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.database import changes
from app.errors import InvalidInputError, StorageFullError, UnavailableError
from app.settings import Settings

SQLITE_FILE = "scorecast.db"
LOCK_SECONDS = 30
WRITER_LOCK = 0x5C0_0001
POSTGRES_DISK_FULL = "53100"


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        # Seconds since 1970 on the database's clock, as machines' clocks disagree.
        self.clock = sa.literal_column(
            "(julianday('now') - 2440587.5) * 86400"
            if self.is_sqlite
            else "extract(epoch from clock_timestamp())",
            sa.Double,
        )

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent view of the database. It never waits for a writer."""
        with self._session() as db:
            if self.is_sqlite:
                db.execute(sa.text("BEGIN"))
            else:
                db.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield db

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commit all or nothing; on return the change holds in every process."""
        with self._session() as db:
            if self.is_sqlite:
                # A plain BEGIN fails at once, without waiting, when it has to become a writer.
                db.execute(sa.text("BEGIN IMMEDIATE"))
            else:
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(WRITER_LOCK)))
            yield db
            db.commit()
        if changes.announced(db):
            changes.wait_for_caches()

    def execute(self, statement: sa.Executable) -> None:
        """Run one statement that needs no turn among the writers, such as a heartbeat."""
        with self._session() as db:
            db.execute(statement)
            db.commit()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as db:
                yield db
        except sa.exc.DBAPIError as error:
            if _is_disk_full(error.orig):
                raise StorageFullError(
                    "storage_full", "The database's disk is full. Nothing was stored."
                ) from error
            if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
                raise _unavailable() from error
            raise
        except sa.exc.TimeoutError as error:
            raise _unavailable() from error


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    scheme, _, rest = settings.database_url.get_secret_value().partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return sa.make_url(f"postgresql+psycopg://{rest}")
    if scheme == "sqlite" and rest not in ("", "/", "/:memory:"):
        return sa.make_url(f"sqlite://{rest}")
    raise InvalidInputError(
        "invalid_setting",
        "SCORECAST_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///file.",
    )


# Parameters would put students' data into error logs.
_ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_timeout": LOCK_SECONDS}


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if not (file := Path(str(url.database))).exists():
        # SQLite would make the file readable by everyone; its WAL inherits this mode.
        file.touch(mode=0o600)
    engine = sa.create_engine(
        url, connect_args={"timeout": LOCK_SECONDS}, max_overflow=-1, **_ENGINE_OPTIONS
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url,
        connect_args={"connect_timeout": 5},
        pool_pre_ping=True,
        pool_size=5,
        max_overflow=10,
        **_ENGINE_OPTIONS,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A machine that freezes in mid-write must not keep its turn for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LOCK_SECONDS}s'")
        connection.execute(f"SET lock_timeout = '{2 * LOCK_SECONDS}s'")
        connection.commit()

    return engine


def _is_disk_full(cause: BaseException | None) -> bool:
    return (
        getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == POSTGRES_DISK_FULL
    )


def _unavailable() -> UnavailableError:
    return UnavailableError("database_unavailable", "The database is not answering. Try again.")
