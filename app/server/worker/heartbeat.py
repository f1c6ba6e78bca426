"""Shows that this worker is alive, and strikes off those that are not."""

import logging
import threading
import time
from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.infra.database.connection import Database
from app.infra.traces import kind_of
from app.services.jobs.records import WorkerRecord

BEATS_PER_TIMEOUT = 8

logger = logging.getLogger(__name__)


class Heartbeat:
    def __init__(
        self, database: Database, worker_id: str, timeout: float, after_beat: Callable[[], None]
    ) -> None:
        self._database = database
        self._id = worker_id
        self._timeout = timeout
        self._after_beat = after_beat
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="heartbeat", daemon=True)

    def beat(self) -> None:
        """It takes no turn among the writers, so a long or frozen one silences nobody."""
        dialect = sqlite if self._database.is_sqlite else postgresql
        seen = {"seen_at": self._database.clock}
        row = dialect.insert(WorkerRecord).values(id=self._id, **seen)
        self._database.execute(row.on_conflict_do_update(index_elements=["id"], set_=seen))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def sign_off(self) -> None:
        self._database.execute(sa.delete(WorkerRecord).where(WorkerRecord.id == self._id))

    def _watch(self) -> None:
        in_touch_since = last_beat = time.monotonic()
        is_failing = False
        while not self._stopped.wait(self._timeout / BEATS_PER_TIMEOUT):
            try:
                self.beat()
                if time.monotonic() - last_beat > self._timeout / 2:
                    in_touch_since = time.monotonic()
                last_beat = time.monotonic()
                # After an outage every heartbeat is old, and the others need time to renew theirs.
                if last_beat - in_touch_since >= self._timeout:
                    self._forget_silent_workers()
                self._after_beat()
            except Exception as error:
                if not is_failing:
                    logger.warning("The heartbeat is failing (%s)", kind_of(error), exc_info=error)
                is_failing = True
            else:
                if is_failing:
                    logger.info("The heartbeat is back")
                is_failing = False

    def _forget_silent_workers(self) -> None:
        silent = WorkerRecord.seen_at < self._database.clock - self._timeout
        # A worker that froze in the middle of a beat still holds its row.
        unlocked = sa.select(WorkerRecord.id).where(silent).with_for_update(skip_locked=True)
        self._database.execute(sa.delete(WorkerRecord).where(WorkerRecord.id.in_(unlocked)))
