"""Deleting a dataset, with whatever quotes its cells."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Text, cast, func, or_, select
from sqlalchemy.orm import Session, undefer

from app.infra.database.connection import leave_no_copy
from app.infra.database.scope import whole_workspace
from app.infra.errors import ConflictError
from app.infra.messages.message import Message, without_cells
from app.services.datasets.records import DatasetRecord, LineageRecord
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord


def delete_dataset(db: Session, dataset: DatasetRecord, *, by: str) -> None:
    users = db.scalars(select(LineageRecord).where(LineageRecord.dataset_id == dataset.id)).all()
    if users:
        versions = [Message("version.name", model=use.model, number=use.version) for use in users]
        raise ConflictError("dataset_in_use", versions=versions)
    db.delete(dataset)
    with whole_workspace():
        for job in jobs_quoting_cells(db, cast(JobRecord.arguments, Text).contains(dataset.id)):
            forget_cells_of_deleted(db, job)
    leave_no_copy(db)
    record_event(db, "dataset.deleted", by=by, dataset=dataset.id)


def jobs_quoting_cells(db: Session, *which: ColumnElement[bool]) -> Sequence[JobRecord]:
    quoting = [cast(each, Text).contains('"cell"') for each in (JobRecord.result, JobRecord.error)]
    jobs = select(JobRecord).where(*which, or_(*quoting))
    return db.scalars(jobs.options(undefer(JobRecord.arguments))).all()


def forget_cells_of_deleted(db: Session, job: JobRecord) -> None:
    """Once a job's dataset is gone, no erasure could tell whose cells the job quotes."""
    named = job.arguments.get("dataset") or []
    ids = {*([named] if isinstance(named, str) else named), job.arguments.get("for_dataset")} - {
        None
    }
    stored = select(func.count(DatasetRecord.id)).where(DatasetRecord.id.in_(ids))
    if ids and db.scalars(stored).one() < len(ids):
        job.result, job.error = without_cells([job.result, job.error], lambda text: True)
