"""Where the database is, and how connections to it are set up."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.infra.errors import InvalidInputError
from app.infra.settings import MEGABYTE, Settings

SQLITE_FILE = "scorecast.db"
LOCK_SECONDS = 30
FROZEN_SECONDS = 15
RECONNECT_SECONDS = 0.5
POSTGRES_READ_ONLY = "25006"

# Parameters would put students' data into error logs.
_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_timeout": LOCK_SECONDS}
# Without these, a call to a server that vanished from the network waits a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 1000 * LOCK_SECONDS,
}


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    scheme, _, rest = settings.database_url.get_secret_value().partition("://")
    # The parser's own message may quote the password.
    with suppress(ValueError, sa.exc.ArgumentError):
        if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
            url = sa.make_url(f"postgresql+psycopg://{rest}")
            if "@" not in (url.host or ""):
                return url
        if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
            return sa.make_url(f"sqlite://{rest}")
    raise InvalidInputError("invalid_setting.database_url")


def for_sqlite(url: sa.URL) -> sa.Engine:
    if not (file := Path(str(url.database))).exists():
        # SQLite would make the file readable by everyone; its WAL inherits this mode.
        file.touch(mode=0o600)
    engine = sa.create_engine(
        url, connect_args={"timeout": LOCK_SECONDS}, max_overflow=-1, **_OPTIONS
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")
        # Otherwise the log stays as large as the largest upload.
        connection.execute(f"PRAGMA journal_size_limit={16 * MEGABYTE}")

    return engine


def for_postgres(url: sa.URL, *, reconnecting: bool = False) -> sa.Engine:
    timeouts = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if name not in url.query}
    # By default a database without an encoding gives bytes for text, and can't even be asked why.
    options = timeouts | {"client_encoding": "utf8"}
    engine = sa.create_engine(
        url, connect_args=options, pool_pre_ping=True, pool_size=5, max_overflow=10, **_OPTIONS
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A machine that freezes in mid-write must not keep its turn for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'")
        connection.execute(f"SET lock_timeout = '{2 * LOCK_SECONDS}s'")
        connection.commit()

    @sa.event.listens_for(engine, "handle_error")
    def reconnect_if_read_only(context: sa.engine.ExceptionContext) -> None:
        # A failover does this, and so does a hosted Postgres whose disk is nearly full.
        if getattr(context.original_exception, "sqlstate", None) == POSTGRES_READ_ONLY:
            context.is_disconnect = True

    if reconnecting:
        sa.event.listen(engine, "do_connect", _connect_until_up)
    return engine


def _connect_until_up(dialect: Any, _: object, arguments: Any, options: Any) -> Any:
    """DBOS doubles its pause at each error, and would sleep up to 90 s past an outage's end."""
    while True:
        with suppress(dialect.loaded_dbapi.OperationalError):
            return dialect.connect(*arguments, **options)
        time.sleep(RECONNECT_SECONDS)
