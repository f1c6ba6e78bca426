"""Finding jobs and ending them."""

from typing import Literal

from sqlalchemy import Select, and_, or_, select
from sqlalchemy.orm import Session

from app.infra.database.records import now
from app.infra.errors import ConflictError, NotFoundError, ScorecastError
from app.services.access.callers import Caller
from app.services.events.service import record_event
from app.services.jobs.records import CANCELLABLE, PERSON, UNFINISHED, JobRecord


def visible_jobs(caller: Caller | None) -> Select[JobRecord]:
    """A job that is about no model is for admins and the key that started it."""
    jobs = select(JobRecord)
    if caller is None or caller.has_role("admin"):
        return jobs
    own = and_(JobRecord.model.is_(None), JobRecord.key_id == caller.key_id)
    if caller.models is None:
        return jobs.where(or_(own, JobRecord.model.is_not(None)))
    return jobs.where(or_(own, JobRecord.model.in_(caller.models)))


def get_job(db: Session, job_id: str, caller: Caller | None = None) -> JobRecord:
    if (job := db.scalar(visible_jobs(caller).where(JobRecord.id == job_id))) is None:
        raise NotFoundError("job_not_found", job_id=job_id)
    return job


def cancel_job(db: Session, job: JobRecord, *, by: str) -> None:
    """The worker sees the status and kills the child."""
    if job.status in CANCELLABLE:
        _end(db, job, "cancelled", by=by)
    elif job.status != "cancelled":
        raise ConflictError("job_finished")


def cancel_jobs_of_model(db: Session, model: str, *, by: str) -> None:
    jobs = select(JobRecord).where(JobRecord.model == model, JobRecord.status.in_(CANCELLABLE))
    for job in db.scalars(jobs).all():
        cancel_job(db, job, by=by)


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
    db: Session, job: JobRecord, status: Literal["succeeded", "failed", "cancelled"], *, by: str
) -> None:
    job.status, job.finished_at = status, now()
    forget_person(job)
    record_event(db, f"job.{status}", by=by, job=job.id, kind=job.kind, model=job.model)
