"""Whether the database answers, and whether it and uploads have room."""

import math
import tempfile
import time
from pathlib import Path

import sqlalchemy as sa

from app.infra.database import changes
from app.infra.database.connection import Database
from app.infra.errors import StorageFullError, UnavailableError
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE

TRUST_SECONDS = 1.0


class Readiness:
    """Room is tried, not read: quotas don't show as free space, and Postgres tells of neither."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._had_room_at = -math.inf

    def check(self) -> None:
        """Raises `UnavailableError`, with the code `database_unavailable` or `storage_full`."""
        try:
            with self._database.read() as db:
                changes.count(db)
            # Anyone may ask, so asking often must cost little.
            if time.monotonic() - self._had_room_at > TRUST_SECONDS:
                self._try_database_disk()
                _try_folder(None, Message("disk.temporary"))
                self._had_room_at = time.monotonic()
        except StorageFullError:
            raise UnavailableError("storage_full.database") from None

    def _try_database_disk(self) -> None:
        if self._database.is_sqlite:
            _try_folder(self._database.file.parent, Message("disk.database"))
            return
        with self._database.read() as db:
            # It changes no row, and fails where Postgres has turned read-only.
            db.execute(sa.delete(changes.ChangeCounterRecord).where(sa.false()))
            # The series spills a megabyte to a file beside the tables, and leaves nothing behind.
            db.execute(sa.text("SET LOCAL work_mem = '64kB'"))
            db.execute(sa.text("SELECT count(*) FROM generate_series(1, 75000)"))


def _try_folder(folder: Path | None, disk: Message) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(MEGABYTE))
    except OSError as error:
        raise UnavailableError("storage_full.folder", disk=disk, reason=error.strerror) from None
