import asyncio
import time
from typing import Annotated

from fastapi import Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.jobs import service
from app.services.jobs.records import UNFINISHED, JobRecord
from app.services.jobs.schemas import Job, JobPage, JobStatus

router = guarded_router("Jobs")

JobId = Annotated[str, Path(description="The `id` from the call that started the job.")]


@router.get("/v1/jobs")
@requires("score")
def list_jobs(
    database: AppDatabase,
    window: PageWindow,
    status: JobStatus | None = None,
    kind: str | None = None,
    model: str | None = None,
) -> JobPage:
    """Newest first."""
    query = select(JobRecord).order_by(JobRecord.created_at.desc(), JobRecord.id)
    if status is not None:
        stored = [status, "committed"] if status == "running" else [status]
        query = query.where(JobRecord.status.in_(stored))
    if kind is not None:
        query = query.where(JobRecord.kind == kind)
    if model is not None:
        query = query.where(JobRecord.model == model)
    with database.read() as db:
        return window.page(db, query, JobPage)


@router.get("/v1/jobs/{id}")
@requires("score")
async def get_job(
    id: JobId,
    request: Request,
    database: AppDatabase,
    wait: Annotated[
        float,
        Query(ge=0, le=3600, description="Seconds to wait for the job to end.", examples=[30]),
    ] = 0,
) -> Job:
    """With `wait`, it answers as soon as the job ends, or with the job as it stands by then."""

    started_at = time.monotonic()
    while True:
        async with request.app.state.plain_calls.turn():
            record = await run_in_threadpool(database.fetch, service.get_job, id)
        job = Job.model_validate(record)
        waited = time.monotonic() - started_at
        if job.status not in UNFINISHED or waited >= wait:
            return job
        if request.app.state.stopping.is_set() or await request.is_disconnected():
            return job
        # The delay stays a small share of the job's own time.
        await asyncio.sleep(min(0.01 + 0.02 * waited, 0.25, wait - waited))


@router.post("/v1/jobs/{id}/cancel")
@requires("score")
def cancel_job(id: JobId, database: AppDatabase, caller: CurrentCaller) -> Job:
    """A cancelled job stores nothing. One that has finished answers 409."""
    with database.write() as db:
        job = service.get_job(db, id)
        service.cancel_job(db, job, by=caller.key_id)
        return Job.model_validate(job)
