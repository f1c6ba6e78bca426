"""Sees one job through: prepare, compute in a child, commit once."""

import ctypes
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra import child_process
from app.infra.database import changes
from app.infra.database.connection import Database
from app.infra.database.outages import retry_through_outage
from app.infra.database.records import now
from app.infra.database.scope import every_workspace, within
from app.infra.errors import ScorecastError, StorageFullError, UnavailableError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.datasets.deletion import forget_cells_of_deleted
from app.services.datasets.revisions import OutdatedError, require_unchanged, revisions_read
from app.services.jobs import service
from app.services.jobs.kinds import JobKind, Steps
from app.services.jobs.records import CANCELLABLE, JobRecord

logger = logging.getLogger(__name__)


class _EndedElsewhereError(Exception):
    """The job was cancelled, or another worker finished it."""


class JobRunner:
    """Every write checks the job's status first, so running a job twice does no harm."""

    def __init__(
        self, database: Database, settings: Settings, kinds: Sequence[JobKind[Any, Any]]
    ) -> None:
        self._database = database
        self._settings = settings
        self._kinds = {kind.name: kind for kind in kinds}
        self._limits = child_process.Limits.of_job(Message("activity.job"), settings)

    def run(self, job_id: str) -> None:
        with every_workspace():
            job = retry_through_outage(lambda: self._database.fetch(service.get_job, job_id))
        while True:
            try:
                with within(job.scope):
                    return self._run_once(job_id)
            except OutdatedError:
                logger.info("Job %s starts again, as what it read has changed", job_id)

    def _run_once(self, job_id: str) -> None:
        revisions: dict[str, int] = {}
        started_at, facts = time.monotonic(), {"job": job_id}
        logger.info("Job %s started", job_id, extra={"facts": facts})
        try:
            outcome = self._work(job_id, revisions)
        except OutdatedError:
            raise
        except _EndedElsewhereError:
            outcome = "cancelled, or ended by another worker"
        except ScorecastError as error:
            outcome = f"failed with {error.code}"
            self._fail(job_id, error, revisions)
        except Exception:
            outcome = "failed with internal_error"
            logger.exception("Job %s met a fault", job_id, extra={"facts": facts})
            self._fail(job_id, ScorecastError("internal_error"), revisions)
        if outcome != "succeeded":
            retry_through_outage(lambda: self._clean_up(job_id))
        seconds = round(time.monotonic() - started_at, 2)
        logger.info("Job %s: %s", job_id, outcome, extra={"facts": facts | {"seconds": seconds}})

    def _fail(self, job_id: str, error: ScorecastError, revisions: Mapping[str, int]) -> None:
        def write() -> None:
            with self._database.write() as db:
                # The error may quote a cell that has been erased since.
                require_unchanged(db, revisions)
                service.fail(db, job := service.get_job(db, job_id), error)
                forget_cells_of_deleted(db, job)

        retry_through_outage(write)

    def _work(self, job_id: str, revisions: dict[str, int]) -> str:
        """Gives the job's final status, and notes in `revisions` the datasets that it read."""
        job = retry_through_outage(lambda: self._start(job_id))
        if job.status == "running":
            kind = self._kinds[job.kind]
            outputs = self._compute(job_id, kind, revisions)
            # A result that doesn't fit might never, and would hold up the jobs behind it.
            job = retry_through_outage(
                lambda: self._commit(job_id, kind, outputs, revisions), wait_for_room=False
            )
        if job.status == "committed":
            retry_through_outage(lambda: self._clean_up(job_id))
            job = retry_through_outage(lambda: self._acknowledge(job_id))
        return job.status

    def _start(self, job_id: str) -> JobRecord:
        with self._database.write() as db:
            job = _job_to_advance(db, job_id)
            if job.status in CANCELLABLE:
                job.status, job.progress, job.started_at = "running", 0.0, now()
            return job

    def _prepare(self, job_id: str, kind: JobKind[Any, Any], revisions: dict[str, int]) -> object:
        with self._database.read() as db:
            inputs = kind.prepare(db, service.get_job(db, job_id), self._settings)
            revisions.update(revisions_read(db))
            return inputs

    def _compute(self, job_id: str, kind: JobKind[Any, Any], revisions: dict[str, int]) -> object:
        inputs = retry_through_outage(lambda: self._prepare(job_id, kind, revisions))
        if isinstance(steps := kind.compute, Steps):
            in_child = partial(self._in_child, job_id)
            return retry_through_outage(lambda: steps.run(inputs, self._database, in_child))
        return self._in_child(job_id, steps, inputs)

    def _in_child(
        self,
        job_id: str,
        function: Callable[[Any, Progress], Any],
        inputs: Any,
        span: tuple[float, float] = (0.0, 1.0),
    ) -> Any:
        """Wait for the child, passing on its progress and killing it if the job has ended."""
        progress = child_process.CONTEXT.RawValue(ctypes.c_double, 0.0)
        start, end = span

        def watch() -> None:
            # The work goes on through an outage.
            with suppress(UnavailableError, StorageFullError):
                done = start + (end - start) * progress.value
                if not self._report(job_id, round(min(done, 0.99), 2)):
                    raise _EndedElsewhereError

        # A step may be over before the first look.
        watch()
        return child_process.run(
            self._limits, _compute_in_child, function, inputs, progress, watch=watch
        )

    def _report(self, job_id: str, progress: float) -> bool:
        """Store the progress, and say whether the job is still wanted."""
        running = (JobRecord.id == job_id, JobRecord.status == "running")
        with self._database.read() as db:
            stored = db.scalar(select(JobRecord.progress).where(*running))
        if stored is not None and progress > stored:
            self._database.execute(update(JobRecord).where(*running).values(progress=progress))
        return stored is not None

    def _commit(
        self, job_id: str, kind: JobKind[Any, Any], outputs: object, revisions: Mapping[str, int]
    ) -> JobRecord:
        with self._database.write() as db:
            job = _job_to_advance(db, job_id)
            if job.status == "running":
                require_unchanged(db, revisions)
                job.result = kind.commit(db, job, outputs)
                forget_cells_of_deleted(db, job)
                if changes.announced(db) or kind.clean_up:
                    # Whoever sees "succeeded" may predict at once and must get the new version.
                    job.status = "committed"
                else:
                    service.succeed(db, job)
            return job

    def _clean_up(self, job_id: str) -> None:
        job = self._database.fetch(service.get_job, job_id)
        if (kind := self._kinds.get(job.kind)) and kind.clean_up:
            kind.clean_up(self._database, job)

    def _acknowledge(self, job_id: str) -> JobRecord:
        with self._database.write() as db:
            if (job := service.get_job(db, job_id)).status == "committed":
                service.succeed(db, job)
            return job


def _job_to_advance(db: Session, job_id: str) -> JobRecord:
    job = service.get_job(db, job_id)
    if job.status == "committed":
        # Another worker stored it, perhaps so lately that the caches have not caught up.
        changes.announce(db)
    return job


def _compute_in_child(
    compute: Callable[[object, Progress], object], inputs: object, progress: ctypes.c_double
) -> object:
    return compute(inputs, lambda share: setattr(progress, "value", share))
