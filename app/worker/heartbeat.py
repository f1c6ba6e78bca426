"""Shows that this worker is alive, and takes over the jobs of those that are not."""

import logging
import threading
import time

import sqlalchemy as sa
from dbos import DBOS

from app.database.connection import Database
from app.errors import ScorecastError
from app.jobs import service
from app.jobs.records import UNFINISHED, JobRecord, WorkerRecord

BEATS_PER_TIMEOUT = 8
GIVEN_UP = ["MAX_RECOVERY_ATTEMPTS_EXCEEDED", "ERROR"]

logger = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, database: Database, worker_id: str, timeout: float) -> None:
        self._database = database
        self._id = worker_id
        self._timeout = timeout
        self._clock = database.clock
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="heartbeat", daemon=True)

    def beat(self) -> None:
        with self._database.write() as db:
            db.merge(WorkerRecord(id=self._id, seen_at=self._clock))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(self._timeout)

    def sign_off(self) -> None:
        """Let the next worker take this one's unfinished jobs without waiting for a timeout."""
        self._database.execute(sa.delete(WorkerRecord).where(WorkerRecord.id == self._id))

    def _watch(self) -> None:
        in_touch_since = last_beat = time.monotonic()
        while not self._stopped.wait(self._timeout / BEATS_PER_TIMEOUT):
            try:
                self.beat()
                if time.monotonic() - last_beat > self._timeout / 2:
                    in_touch_since = time.monotonic()
                last_beat = time.monotonic()
                # After an outage every heartbeat is old, and the others need time to renew theirs.
                if last_beat - in_touch_since >= self._timeout:
                    self._forget_silent_workers()
                self._recover_orphans()
                self._fail_abandoned_jobs()
            except Exception as error:
                logger.warning("Heartbeat failed: %s", error)

    def _forget_silent_workers(self) -> None:
        silent = WorkerRecord.seen_at < self._clock - self._timeout
        self._database.execute(sa.delete(WorkerRecord).where(silent))

    def _recover_orphans(self) -> None:
        # In this order: a worker beats before it takes a job, so a new one can't look dead.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        owners = {workflow.executor_id for workflow in pending if workflow.executor_id}
        with self._database.read() as db:
            dead = owners - set(db.scalars(sa.select(WorkerRecord.id)))
        if dead:
            logger.warning("Taking over the jobs of %d worker(s) that stopped", len(dead))
            DBOS.recover_workflows(list(dead))

    def _fail_abandoned_jobs(self) -> None:
        with self._database.read() as db:
            unfinished = sa.select(JobRecord.id).where(JobRecord.status.in_(UNFINISHED))
            job_ids = list(db.scalars(unfinished))
        if not job_ids:
            return
        error = ScorecastError(
            "job_abandoned", "The job's worker stopped too many times while running it."
        )
        for workflow in DBOS.list_workflows(
            workflow_ids=job_ids, status=GIVEN_UP, load_input=False, load_output=False
        ):
            with self._database.write() as db:
                service.fail(db, service.get_job(db, workflow.workflow_id), error)
