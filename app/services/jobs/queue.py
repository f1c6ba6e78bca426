"""Accepts jobs: a job's record and its place in the DBOS queue are written together."""

import threading
from collections.abc import Callable
from typing import Annotated, Any, get_args

from dbos import (
    DBOS,
    DBOSClient,
    DBOSPortableJSONSerializer,
    EnqueueOptions,
    WorkflowSerializationFormat,
)
from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.database.scope import current_scope, whole_workspace
from app.infra.errors import BusyError
from app.infra.settings import Settings
from app.infra.web.state import from_state
from app.services.access.idempotency import IdempotentRequest
from app.services.events.service import record_event
from app.services.jobs.kinds import JobKind, Queue
from app.services.jobs.records import JobRecord
from app.services.jobs.schemas import Job
from app.services.jobs.service import get_job

QUEUES = get_args(Queue)
WORKFLOW = "run_job"
# DBOS's default is a hash of the source, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"


def dbos_client(database: Database) -> DBOSClient:
    return DBOSClient(
        system_database_engine=database.engine, serializer=DBOSPortableJSONSerializer(), lazy=True
    )


def enqueue_options(queue: str, workflow: str, workflow_id: str) -> EnqueueOptions:
    return {
        "queue_name": queue,
        "workflow_name": workflow,
        "workflow_id": workflow_id,
        "app_version": APPLICATION_VERSION,
        "serialization_type": WorkflowSerializationFormat.PORTABLE,
    }


def enqueue_job(client: DBOSClient, db: Session, job: JobRecord) -> None:
    """Each owner has a partition, and DBOS gives a free place to any one of them at random."""
    options = enqueue_options(job.queue, WORKFLOW, job.id)
    options["queue_partition_key"] = f"{job.workspace}/{job.owner}"
    client.enqueue_in_transaction(db, options, job.id)


def register_workflow(
    name: str, run: Callable[..., None], wake: Callable[[], object], *, max_recoveries: int | None
) -> None:
    """One step whose arguments are only ids and counts, so the code can change under it."""

    @DBOS.step(name=f"{name}_step")
    def step(*arguments: object) -> None:
        run(*arguments)

    @DBOS.workflow(
        name=name,
        max_recovery_attempts=max_recoveries,
        serialization_type=WorkflowSerializationFormat.PORTABLE,
    )
    def workflow(*arguments: Any) -> None:
        step(*arguments)
        # By then DBOS has freed this workflow's slot for the next one.
        threading.Timer(0.02, wake).start()


class JobQueue:
    def __init__(self, database: Database, settings: Settings, wake: Callable[[], None]) -> None:
        """`wake` spares a worker in this process the wait for its next poll."""
        self._database = database
        self._capacity = settings.max_queued_jobs
        self._wake = wake
        self._client = dbos_client(database)

    def submit(
        self,
        kind: JobKind[Any, Any],
        request: BaseModel,
        idempotency: IdempotentRequest,
        *,
        accept: Callable[[Session], BaseModel],
        model: str | None = None,
    ) -> Job:
        """`accept` checks what can be checked at once, and gives the job's arguments."""
        idempotency = idempotency.of(request.model_dump(mode="json"))
        with self._database.read() as db:
            if earlier := idempotency.earlier_resource(db):
                return Job.model_validate(get_job(db, earlier))
            arguments = accept(db).model_dump(mode="json", exclude_unset=True)
            queue = kind.queue(db, arguments)
        with self._database.write() as db:
            if earlier := idempotency.earlier_resource(db):
                return Job.model_validate(get_job(db, earlier))
            job = JobRecord(
                kind=kind.name,
                queue=queue,
                model=model,
                key_id=idempotency.key_id,
                arguments=arguments,
            )
            self._enqueue(db, job)
            idempotency.remember(db, job.id)
        self._wake()
        return Job.model_validate(job)

    def _enqueue(self, db: Session, job: JobRecord) -> None:
        own = {"owner": current_scope.get().owner, "queue": job.queue, "status": "queued"}
        with whole_workspace():
            waiting = db.scalars(select(func.count(JobRecord.id)).filter_by(**own)).one()
        if waiting >= self._capacity:
            raise BusyError("queue_full", waiting=waiting)
        db.add(job)
        db.flush()
        enqueue_job(self._client, db, job)
        record_event(db, "job.queued", by=job.key_id, job=job.id, kind=job.kind, model=job.model)


AppQueue = Annotated[JobQueue, from_state("queue")]
