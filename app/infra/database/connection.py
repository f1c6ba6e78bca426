"""Transactions on SQLite or Postgres.

Writers take turns on both databases. Their transactions are short, and in return a writer can
check and then change anything without a race, and event numbers commit in order.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session, sessionmaker

from app.infra.database import changes, engines
from app.infra.database.engines import LOCK_SECONDS
from app.infra.database.scope import confine
from app.infra.errors import StorageFullError, UnavailableError
from app.infra.settings import Settings

WRITER_LOCK = 0x5C0_0001
SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
POSTGRES_DISK_FULL = "53100"
POSTGRES_PROGRAM_LIMIT = "54"
LOG_RETRY_SECONDS = 5

_DELETED_ROWS = "deleted_rows"

Found = TypeVar("Found")


def leave_no_copy(db: Session) -> None:
    """Mark a transaction that deletes students' data, which SQLite's log would go on holding."""
    db.info[_DELETED_ROWS] = True


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = engines.database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = (engines.for_sqlite if self.is_sqlite else engines.for_postgres)(self.url)
        # Seconds since 1970 on the database's clock, as machines' clocks disagree.
        self.clock = sa.literal_column(
            "(julianday('now') - 2440587.5) * 86400"
            if self.is_sqlite
            else "extract(epoch from clock_timestamp())",
            sa.Double,
        )
        self._turn = threading.Lock()
        self._log_is_awaited = threading.Lock()
        self._new_session = sessionmaker(self.engine, expire_on_commit=False)
        sa.event.listen(self._new_session, "do_orm_execute", confine)

    @property
    def file(self) -> Path:
        """Where a SQLite database is."""
        return Path(str(self.url.database))

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent view of the database. It never waits for a writer."""
        with self._session() as db:
            if self.is_sqlite:
                db.execute(sa.text("BEGIN"))
            else:
                db.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield db

    def fetch(self, find: Callable[..., Found], *arguments: object) -> Found:
        """`find(db, *arguments)` in a view of its own, for a thread to run or a caller to retry."""
        with self.read() as db:
            return find(db, *arguments)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commit all or nothing; on return the change holds in every process."""
        with self._own_turn(), self._session() as db:
            if self.is_sqlite:
                # A plain BEGIN fails at once, without waiting, when it has to become a writer.
                db.execute(sa.text("BEGIN IMMEDIATE"))
            else:
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(WRITER_LOCK)))
            yield db
            db.commit()
        if _DELETED_ROWS in db.info:
            self._empty_log_soon()
        if changes.announced(db):
            # Until every process has stopped trusting what it had cached.
            time.sleep(changes.TRUST_SECONDS)

    @contextmanager
    def alter(self) -> Iterator[sa.Connection]:
        """A writer's turn for changing the schema.

        SQLite changes a constraint by making its table anew. With foreign keys on, dropping the
        old table would delete every row that refers to it, so they are checked at the end instead.
        """
        if not self.is_sqlite:
            with self.write() as db:
                yield db.connection()
            return
        with self._session() as db:
            connection = db.connection()
            # It must not go back to the pool like this.
            connection.detach()
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            schema = sa.text("PRAGMA schema_version")
            before = db.scalar(schema)
            yield connection
            if db.scalar(schema) != before and db.scalar(sa.text("PRAGMA foreign_key_check")):
                raise RuntimeError("A migration broke a foreign key")
            db.commit()

    def execute(self, statement: sa.Executable) -> None:
        """Run one statement that needs no turn among the writers, such as a heartbeat."""
        with self._session() as db:
            db.execute(statement)
            db.commit()

    def empty_log(self) -> bool:
        """Move SQLite's write-ahead log into the file and cut it off, unless it is in use."""
        if not self.is_sqlite:
            return True
        # Writers wait while this waits for readers, so it gives up soon.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.file, timeout=1)) as brief:
            is_blocked, _, _ = brief.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return not is_blocked
        return False

    def rewrite_file(self) -> None:
        """Rebuild SQLite's file from its live rows. Writers wait meanwhile."""
        with self._session() as db:
            db.execute(sa.text("VACUUM"))

    def reconnecting_engine(self) -> sa.Engine:
        """An engine that waits out an outage, where the usual one fails."""
        return self.engine if self.is_sqlite else engines.for_postgres(self.url, reconnecting=True)

    def close(self) -> None:
        self.engine.dispose()

    def _empty_log_soon(self) -> None:
        """Now or, if a long read such as a backup is in the way, when that has ended."""

        def keep_trying() -> None:
            while True:
                time.sleep(LOG_RETRY_SECONDS)
                # On its own turn, so that no deletion falls between the last try and the end.
                with self._turn:
                    if self.empty_log():
                        return self._log_is_awaited.release()

        if not self.empty_log() and self._log_is_awaited.acquire(blocking=False):
            threading.Thread(target=keep_trying, name="log", daemon=True).start()

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        """This process's writers queue here, where they hold no connection that a reader needs."""
        if not self._turn.acquire(timeout=LOCK_SECONDS):
            raise UnavailableError("database_unavailable")
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with self._new_session() as db:
                yield db
        except sa.exc.DBAPIError as error:
            if _is_disk_full(error):
                # SQLite's log keeps the room that a failed write took, which was all there was.
                self.empty_log()
                raise StorageFullError("storage_full.write") from error
            if _is_outage(error):
                raise UnavailableError("database_unavailable") from error
            raise
        except sa.exc.TimeoutError as error:
            raise UnavailableError("database_unavailable") from error


def _is_disk_full(error: sa.exc.DBAPIError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorcode", None) in SQLITE_DISK_FULL
        or getattr(error.orig, "sqlstate", None) == POSTGRES_DISK_FULL
    )


def _is_outage(error: sa.exc.DBAPIError) -> bool:
    """The drivers also call some statements that can never work "operational"."""
    is_hopeless = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR or str(
        getattr(error.orig, "sqlstate", None)
    ).startswith(POSTGRES_PROGRAM_LIMIT)
    is_operational = isinstance(error, sa.exc.OperationalError)
    return error.connection_invalidated or (is_operational and not is_hopeless)
