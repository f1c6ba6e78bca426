"""Sees one job through: prepare, compute in a child, commit once."""

import ctypes
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import select, update

from app import children
from app.database import changes
from app.database.connection import Database
from app.database.records import now
from app.engine.estimator import Progress
from app.errors import ScorecastError, StorageFullError, UnavailableError
from app.jobs import service
from app.jobs.kinds import JobKind
from app.jobs.records import CANCELLABLE, JobRecord
from app.settings import Settings

WATCH_SECONDS = 0.2
RETRY_SECONDS = 1.0

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class JobRunner:
    """Every write checks the job's status first, so running a job twice does no harm."""

    def __init__(
        self, database: Database, settings: Settings, kinds: Sequence[JobKind[Any, Any]]
    ) -> None:
        self._database = database
        self._settings = settings
        self._kinds = {kind.name: kind for kind in kinds}
        self._limits = children.Limits(
            "The job", "JOB", settings.job_seconds, settings.job_memory_mb
        )

    def run(self, job_id: str) -> None:
        try:
            self._work(job_id)
        except ScorecastError as error:
            self.fail(job_id, error)
        except Exception:
            logger.exception("Job %s failed", job_id)
            self.fail(job_id, ScorecastError("internal_error", "The job failed. The log says why."))

    def fail(self, job_id: str, error: ScorecastError) -> None:
        def write() -> None:
            with self._database.write() as db:
                service.fail(db, service.get_job(db, job_id), error)

        _patiently(write, also_when_full=True)

    def _work(self, job_id: str) -> None:
        job = _patiently(lambda: self._start(job_id))
        if job.status == "committed":
            # The worker that stored it died, perhaps before the caches had caught up.
            changes.wait_for_caches()
        elif job.status == "running":
            kind = self._kinds[job.kind]
            child = self._compute(job_id, kind)
            if child.cancelled():
                return
            outputs = children.outcome(self._limits, child)
            job = _patiently(lambda: self._commit(job_id, kind, outputs))
        if job.status == "committed":
            _patiently(lambda: self._acknowledge(job_id))

    def _start(self, job_id: str) -> JobRecord:
        with self._database.write() as db:
            job = service.get_job(db, job_id)
            if job.status in CANCELLABLE:
                job.status, job.progress, job.started_at = "running", 0.0, now()
            return job

    def _prepare(self, job_id: str, kind: JobKind[Any, Any]) -> object:
        with self._database.read() as db:
            return kind.prepare(db, service.get_job(db, job_id), self._settings)

    def _compute(self, job_id: str, kind: JobKind[Any, Any]) -> futures.Future[object]:
        """Wait for the child, passing on its progress and killing it if the job has ended."""
        progress = children.CONTEXT.RawValue(ctypes.c_double, 0.0)
        inputs = _patiently(lambda: self._prepare(job_id, kind))
        child = children.start(self._limits, _compute_in_child, kind.compute, inputs, progress)
        del inputs
        done = threading.Event()
        child.add_done_callback(lambda _: done.set())
        while not done.wait(WATCH_SECONDS):
            # The work goes on through an outage.
            with suppress(UnavailableError, StorageFullError):
                if not self._report(job_id, round(min(progress.value, 0.99), 2)):
                    child.cancel()
        return child

    def _report(self, job_id: str, progress: float) -> bool:
        """Store the progress, and say whether the job is still wanted."""
        running = (JobRecord.id == job_id, JobRecord.status == "running")
        with self._database.read() as db:
            stored = db.scalar(select(JobRecord.progress).where(*running))
        if stored is not None and progress > stored:
            self._database.execute(update(JobRecord).where(*running).values(progress=progress))
        return stored is not None

    def _commit(self, job_id: str, kind: JobKind[Any, Any], outputs: object) -> JobRecord:
        with self._database.write() as db:
            job = service.get_job(db, job_id)
            if job.status == "running":
                job.result = kind.commit(db, job, outputs)
                if changes.announced(db):
                    # Whoever sees "succeeded" may predict at once and must get the new version.
                    job.status = "committed"
                else:
                    service.succeed(db, job)
            return job

    def _acknowledge(self, job_id: str) -> None:
        with self._database.write() as db:
            if (job := service.get_job(db, job_id)).status == "committed":
                service.succeed(db, job)


def _compute_in_child(
    compute: Callable[[object, Progress], object], inputs: object, progress: ctypes.c_double
) -> object:
    return compute(inputs, lambda share: setattr(progress, "value", share))


def _patiently(step: Callable[[], Result], *, also_when_full: bool = False) -> Result:
    """Wait out an outage of the database, so that finished work is not thrown away."""
    while True:
        try:
            return step()
        except ScorecastError as error:
            is_full = isinstance(error, StorageFullError)
            if error.code != "database_unavailable" and not (is_full and also_when_full):
                raise
        time.sleep(RETRY_SECONDS)
