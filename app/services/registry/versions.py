"""Storing, finding and deleting versions."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.database.connection import leave_no_copy
from app.infra.database.scope import current_scope, whole_workspace
from app.infra.errors import ConflictError, ForbiddenError, NotFoundError, UnavailableError
from app.services.datasets.records import LineageRecord
from app.services.datasets.service import get_dataset
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord
from app.services.jobs.service import cancel_jobs
from app.services.registry.records import (
    ARTIFACT,
    CURVES,
    AliasRecord,
    ModelRecord,
    VersionBlobRecord,
    VersionRecord,
)

_NUMBER = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class VersionContent:
    """What a training gives: a JSON-ready report, and blobs by name, the artifact among them."""

    report: dict[str, Any]
    blobs: Mapping[str, bytes]


def add_version(
    db: Session, name: str, content: VersionContent, *, request: dict[str, Any], job: JobRecord
) -> VersionRecord:
    model = find_model(db, name) or ModelRecord(name=name, last_number=0)
    model.last_number += 1
    db.add(model)
    db.flush()
    version = VersionRecord(
        model=name,
        number=model.last_number,
        job_id=job.id,
        task=content.report["task"],
        target=content.report["target"],
        names_people=content.report["names_people"],
        artifact_sha256=hashlib.sha256(content.blobs[ARTIFACT]).hexdigest(),
        artifact_bytes=len(content.blobs[ARTIFACT]),
        request=request,
        report=content.report,
    )
    owners = {get_dataset(db, dataset_id).owner for dataset_id in version.dataset_ids}
    version.rows_owner = owners.pop() if len(owners) == 1 else None
    db.add(version)
    db.flush()
    for blob_name, data in content.blobs.items():
        VersionBlobRecord.write(db, version.id, blob_name, data)
    db.add_all(
        LineageRecord(model=name, version=version.number, dataset_id=dataset_id)
        for dataset_id in version.dataset_ids
    )
    record_event(db, "version.created", by=job.key_id, model=name, version=version.number)
    return version


def find_model(db: Session, name: str) -> ModelRecord | None:
    return db.scalar(select(ModelRecord).filter_by(name=name))


def model_exists(db: Session, name: str) -> bool:
    return db.scalar(select(VersionRecord.id).filter_by(model=name).limit(1)) is not None


def check_model_exists(db: Session, name: str) -> None:
    if not model_exists(db, name):
        raise NotFoundError("model_not_found", model=name)


def version_numbers(db: Session, name: str) -> list[int]:
    return sorted(db.scalars(select(VersionRecord.number).filter_by(model=name)))


def get_version(db: Session, name: str, reference: int | str) -> VersionRecord:
    """`reference` is a number or an alias."""
    reference = str(reference)
    versions = select(VersionRecord).where(VersionRecord.model == name)
    if _NUMBER.fullmatch(reference):
        version = db.scalar(versions.where(VersionRecord.number == int(reference)))
    else:
        version = db.scalar(versions.join(AliasRecord).where(AliasRecord.name == reference))
    if version is None:
        check_model_exists(db, name)
        raise NotFoundError("version_not_found", model=name, reference=reference)
    check_answers_visible(version.task, version.names_people, version.rows_owner)
    return version


def check_answers_visible(task: str, names_people: bool, rows_owner: str | None) -> None:
    """Every answer of a classifier lists its classes, so there is no hiding those."""
    if names_people and task != "forecast" and not current_scope.get().sees_rows_of(rows_owner):
        raise ForbiddenError("rows_not_allowed.classes")


def read_artifact(db: Session, name: str, number: int) -> bytes:
    version = get_version(db, name, number)
    data = VersionBlobRecord.read(db, version.id, ARTIFACT)
    if hashlib.sha256(data).hexdigest() != version.artifact_sha256:
        raise UnavailableError("artifact_damaged", model=name, version=number)
    return data


def read_curves(db: Session, version: VersionRecord) -> dict[str, dict[str, list[float]]]:
    """{name: {"x": [...], "y": [...]}}. A forecast has none."""
    return dict(json.loads(VersionBlobRecord.read(db, version.id, CURVES) or b"{}"))


def delete_version(db: Session, version: VersionRecord, *, by: str) -> None:
    held = select(AliasRecord.name).filter_by(model=version.model, version=version.number)
    if aliases := db.scalars(held.order_by(AliasRecord.name)).all():
        raise ConflictError("version_in_use", version=version.number, aliases=aliases)
    db.delete(version)
    changes.announce(db)
    leave_no_copy(db)
    record_event(db, "version.deleted", by=by, model=version.model, version=version.number)


def delete_model(db: Session, name: str, *, by: str) -> None:
    # A training that finished afterwards would bring the model back, or be its first.
    with whole_workspace():
        if not cancel_jobs(db, JobRecord.model == name, by=by):
            check_model_exists(db, name)
    db.execute(delete(AliasRecord).where(AliasRecord.model == name))
    db.execute(delete(VersionRecord).where(VersionRecord.model == name))
    changes.announce(db)
    leave_no_copy(db)
    record_event(db, "model.deleted", by=by, model=name)
