"""Copies a SQLite database into an empty Postgres one, in one transaction."""

import sqlite3
from contextlib import closing

import sqlalchemy as sa
from sqlalchemy.orm import Session

import app.server.application  # noqa: F401  It imports every record.
from app.infra.database.blobs import BlobRecord
from app.infra.database.connection import Database
from app.infra.database.records import Record
from app.infra.database.schema import migrate
from app.infra.database.scope import every_workspace
from app.infra.errors import ConflictError
from app.services.access.records import KeyRecord
from app.services.datasets.records import DatasetRecord
from app.services.gradebooks.records import ConnectionRecord
from app.services.jobs.queue import dbos_client, enqueue_job
from app.services.jobs.records import UNFINISHED, JobRecord, WorkerRecord
from app.services.webhooks.outbox import Outbox
from app.services.webhooks.records import WebhookRecord

ROWS_AT_ONCE = 200


def transfer(source: Database, target: Database) -> dict[str, int]:
    """Gives the rows copied, by table. The source keeps its data."""
    _check_source(source)
    migrate(source)
    migrate(target)
    blobs = {record.__table__ for record in BlobRecord.__subclasses__()}
    tables = [
        table for table in Record.metadata.sorted_tables if table is not WorkerRecord.__table__
    ]
    # A writer's turn on the source too, so that nothing is stored there meanwhile.
    with every_workspace(), source.write() as old, target.write() as new:
        _check_empty(new)
        for table in reversed(tables):
            new.execute(table.delete())
        for table in tables:
            options = {"yield_per": 1 if table in blobs else ROWS_AT_ONCE}
            for rows in old.execute(table.select(), execution_options=options).partitions():
                new.execute(table.insert(), [row._asdict() for row in rows])
        new.execute(
            sa.text("SELECT setval(pg_get_serial_sequence('events', 'id'), max(id)) FROM events")
        )
        # The queue's own tables differ between the databases, so its entries are made anew.
        client = dbos_client(target)
        for job in new.scalars(sa.select(JobRecord).where(JobRecord.status.in_(UNFINISHED))).all():
            enqueue_job(client, new, job)
        Outbox(target).queue_pending(new)
        return {table.name: _count(new, table) for table in tables}


def _check_source(source: Database) -> None:
    """An exclusive lock can't be had while any other process has the file open."""
    with closing(sqlite3.connect(source.file, timeout=0)) as probe:
        try:
            probe.execute("PRAGMA locking_mode=EXCLUSIVE")
            probe.execute("BEGIN EXCLUSIVE")
            probe.execute("SELECT 1 FROM keys, alembic_version")
        except sqlite3.Error as error:
            id = (
                "database_in_use"
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY
                else "not_a_database"
            )
            raise ConflictError(id, file=source.file) from None


def _check_empty(db: Session) -> None:
    """A service that has only been started there has left one key, which gives way."""
    used = (DatasetRecord, JobRecord, WebhookRecord, ConnectionRecord)
    if _count(db, KeyRecord) > 1 or any(_count(db, record) for record in used):
        raise ConflictError("database_not_empty")


def _count(db: Session, table: sa.Table | type[Record]) -> int:
    return db.scalars(sa.select(sa.func.count()).select_from(table)).one()
