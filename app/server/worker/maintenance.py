"""Keeps the DBOS queue true: every unfinished job has a runner coming, and old entries go."""

import logging
import time
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from dbos import DBOS
from sqlalchemy import select

from app.infra.database.connection import Database
from app.infra.database.records import now
from app.infra.errors import ScorecastError
from app.infra.settings import Settings
from app.services.jobs import service
from app.services.jobs.queue import WORKFLOW, dbos_client
from app.services.jobs.records import JobRecord, WorkerRecord

TOO_MANY_TRIES = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
GIVEN_UP = [TOO_MANY_TRIES, "ERROR"]
BATCH = 2000

logger = logging.getLogger(__name__)


class QueueMaintenance:
    def __init__(
        self, database: Database, settings: Settings, worker_id: str, running: Mapping[Any, str]
    ) -> None:
        """The values of `running` are the jobs that this worker is running at any moment."""
        self._database = database
        self._id = worker_id
        self._timeout = settings.worker_timeout_seconds
        self._longest_call = timedelta(seconds=settings.webhook_seconds)
        self._running = running
        self._client = dbos_client(database)
        self._list = partial(self._client.list_workflows, load_input=False, load_output=False)
        self._idle: set[str] = set()
        self._swept_at = time.monotonic()

    def run(self) -> None:
        self._recover_orphans()
        if time.monotonic() - self._swept_at >= self._timeout / 2:
            self._swept_at = time.monotonic()
            self._requeue_dropped_work()
            self._fail_abandoned_jobs()
            self._delete_finished_workflows()

    def hand_back(self) -> None:
        """Queue this worker's unfinished work again. Unlike a recovery, that is not counted."""
        if held := self._list(status="PENDING", executor_id=self._id):
            self._client.resume_workflows([workflow.workflow_id for workflow in held])

    def _recover_orphans(self) -> None:
        # In this order: a worker beats before it takes a job, so a new one can't look dead.
        owners = {workflow.executor_id for workflow in self._list(status="PENDING")}
        with self._database.read() as db:
            alive = set(db.scalars(select(WorkerRecord.id)))
        if dead := [owner for owner in owners - alive - {self._id} if owner]:
            logger.warning("Taking over the jobs of %d worker(s) that stopped", len(dead))
            DBOS.recover_workflows(dead)

    def _requeue_dropped_work(self) -> None:
        """DBOS drops a workflow, still marked as ours, if it can't read or write it just then."""
        ours = partial(self._list, status="PENDING", executor_id=self._id)
        # Any other workflow is a webhook's call, which is over by its time limit.
        held = ours(name=WORKFLOW) + ours(dequeued_before=(now() - self._longest_call).isoformat())
        idle = {workflow.workflow_id for workflow in held} - set(self._running.values())
        # Seen idle once, it may only be starting or ending.
        if dropped := idle & self._idle:
            logger.warning("Queueing %d dropped job(s) or call(s) again", len(dropped))
            self._client.resume_workflows(list(dropped))
        self._idle = idle - dropped

    def _fail_abandoned_jobs(self) -> None:
        error = ScorecastError("job_abandoned")
        for workflow in self._list(status=GIVEN_UP, limit=BATCH):
            with self._database.write() as db:
                job = db.get(JobRecord, workflow.workflow_id)
                # Its work is stored and only the clean-up is left, which an erasure must have.
                goes_on = job and job.status == "committed" and workflow.status == TOO_MANY_TRIES
                if job and not goes_on:
                    service.fail(db, job, error)
            if goes_on:
                self._client.resume_workflows([workflow.workflow_id])
            else:
                self._database.empty_log()
                self._client.delete_workflow(workflow.workflow_id)

    def _delete_finished_workflows(self) -> None:
        """A job's or a webhook delivery's own record is the history."""
        before = (now() - timedelta(seconds=self._timeout)).isoformat()
        finished = self._list(status=["SUCCESS", "CANCELLED"], completed_before=before, limit=BATCH)
        if finished:
            self._client.delete_workflows([workflow.workflow_id for workflow in finished])
