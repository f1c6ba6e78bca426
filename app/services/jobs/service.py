"""Finding jobs and ending them."""

from typing import Literal

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.infra.database.records import now
from app.infra.database.scope import within
from app.infra.errors import ConflictError, NotFoundError, ScorecastError
from app.services.events.service import record_event
from app.services.jobs.records import CANCELLABLE, PERSON, UNFINISHED, JobRecord


def get_job(db: Session, job_id: str) -> JobRecord:
    if (job := db.scalar(select(JobRecord).where(JobRecord.id == job_id))) is None:
        raise NotFoundError("job_not_found", job_id=job_id)
    return job


def cancel_job(db: Session, job: JobRecord, *, by: str | None) -> None:
    """The worker sees the status and kills the child."""
    if job.status in CANCELLABLE:
        _end(db, job, "cancelled", by=by)
    elif job.status != "cancelled":
        raise ConflictError("job_finished")


def cancel_jobs(db: Session, *which: ColumnElement[bool], by: str | None) -> int:
    """Gives how many had yet to end."""
    jobs = db.scalars(select(JobRecord).where(*which, JobRecord.status.in_(CANCELLABLE))).all()
    for job in jobs:
        cancel_job(db, job, by=by)
    return len(jobs)


def succeed(db: Session, job: JobRecord) -> None:
    job.progress = 1.0
    _end(db, job, "succeeded", by=job.key_id)


def fail(db: Session, job: JobRecord, error: ScorecastError) -> None:
    """End a job that has not ended. Work that is stored already counts as a success."""
    if job.status == "committed":
        succeed(db, job)
    elif job.status in UNFINISHED:
        job.error = {**error.facts, "code": error.code, "detail": error.message}
        _end(db, job, "failed", by=job.key_id)


def forget_person(job: JobRecord) -> None:
    job.arguments = {name: value for name, value in job.arguments.items() if name != PERSON}


def _end(
    db: Session,
    job: JobRecord,
    status: Literal["succeeded", "failed", "cancelled"],
    *,
    by: str | None,
) -> None:
    job.status, job.finished_at = status, now()
    forget_person(job)
    with within(job.scope):
        record_event(db, f"job.{status}", by=by, job=job.id, kind=job.kind, model=job.model)
