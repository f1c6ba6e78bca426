"""Stores a plan, and reports on it."""

from sqlalchemy.orm import Session

from app.infra.messages.message import Message
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.datasets.records import DatasetRecord
from app.services.datasets.service import replace_table
from app.services.erasure.planning import Plan
from app.services.erasure.quotes import ERASED, redact_messages
from app.services.erasure.retraining import Retrained
from app.services.erasure.schemas import (
    ErasedPredictions,
    ErasedRows,
    ErasureReport,
    VersionOutcome,
)
from app.services.erasure.search import aliases_by_version
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord
from app.services.jobs.service import get_job
from app.services.registry.aliases import delete_alias, get_alias, set_alias
from app.services.registry.records import HELD_OUT, VersionBlobRecord, VersionRecord
from app.services.registry.versions import add_version, delete_version


def describe(db: Session, plan: Plan, *, dry_run: bool) -> ErasureReport:
    """What `carry_out` will do."""
    search = plan.search
    counts = {id: len(finding.rows) for id, finding in search.findings.items()}
    datasets = [
        ErasedRows(
            dataset=each.id, rows=counts[each.id], rows_left=each.row_count - counts[each.id]
        )
        for each in search.datasets(db)
    ]
    aliases = aliases_by_version(db)
    versions = [_outcome(plan, each, aliases.get(each.id, [])) for each in search.versions(db)]
    notices = list(search.notices(db))
    lost = [each for each in versions if each.outcome == "not_retrained"]
    if names := [
        Message("alias.name", alias=alias, model=each.model)
        for each in lost
        for alias in each.aliases
    ]:
        notices.insert(0, Message("aliases_lost", aliases=names))
    return ErasureReport(
        dry_run=dry_run,
        rows=sum(each.rows for each in datasets),
        datasets_searched=search.searched_count,
        datasets=datasets,
        batches=[
            ErasedPredictions(job=batch.job_id, rows=counts[batch.dataset_id])
            for batch in search.batches(db)
        ],
        versions=versions,
        notices=notices,
    )


def _outcome(plan: Plan, version: VersionRecord, aliases: list[str]) -> VersionOutcome:
    outcome = VersionOutcome(
        model=version.model, version=version.number, aliases=aliases, outcome="deleted"
    )
    if version.id in plan.held_out:
        outcome.outcome = "kept"
    elif aliases and isinstance(reason := plan.replacements[version.id], Message):
        outcome.outcome, outcome.reason = "not_retrained", reason
    elif aliases:
        outcome.outcome = "retrained"
    return outcome


def carry_out(db: Session, plan: Plan, report: ErasureReport, job: JobRecord) -> None:
    """Adds the new versions' numbers to the report."""
    search, kept = plan.search, []
    for dataset in search.datasets(db):
        _cut_dataset(db, plan, dataset, job)
    for batch in search.batches(db):
        _cut_batch(db, plan, batch)
    for version, outcome in zip(search.versions(db), report.versions, strict=True):
        if outcome.outcome == "kept":
            VersionBlobRecord.replace(db, version.id, HELD_OUT, plan.held_out[version.id])
            kept.append(version)
        else:
            _retire(db, version, plan.replacements.get(version.id), outcome, job)
    redact_messages(db, search, kept)
    record_event(db, "person.erased", by=job.key_id, job=job.id, rows=report.rows)


def _cut_dataset(db: Session, plan: Plan, dataset: DatasetRecord, job: JobRecord) -> None:
    rows = len(plan.search.findings[dataset.id].rows)
    replace_table(db, dataset, plan.remainders[dataset.id])
    # A file about one person is often named after them.
    if not dataset.row_count:
        dataset.name = ERASED
    record_event(db, "dataset.erased", by=job.key_id, dataset=dataset.id, job=job.id, rows=rows)


def _cut_batch(db: Session, plan: Plan, batch: BatchRecord) -> None:
    predictions, counts = plan.predictions[batch.job_id]
    BatchBlobRecord.replace(db, batch.job_id, PREDICTIONS, predictions)
    scoring = get_job(db, batch.job_id)
    scoring.result = {**(scoring.result or {}), **counts}


def _retire(
    db: Session,
    version: VersionRecord,
    replacement: Retrained | Message | None,
    outcome: VersionOutcome,
    job: JobRecord,
) -> None:
    if outcome.aliases and isinstance(replacement, Retrained):
        successor = add_version(
            db,
            version.model,
            replacement.content,
            request=replacement.request.model_dump(mode="json", exclude_unset=True),
            dataset_ids=replacement.request.dataset_ids,
            job=job,
        )
        outcome.new_version = successor.number
        for name in outcome.aliases:
            set_alias(db, name, successor, by=job.key_id)
    else:
        for name in outcome.aliases:
            delete_alias(db, get_alias(db, version.model, name), by=job.key_id)
    delete_version(db, version, by=job.key_id)
