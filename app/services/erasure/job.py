"""The erasure job: plan in steps, store in one transaction, then clear what the files keep."""

import logging
import time
from contextlib import suppress
from typing import Any

from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.errors import ConflictError, StorageFullError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.datasets.revisions import OutdatedError
from app.services.datasets.suppression import remember_erased
from app.services.erasure.planning import ErasurePlan, make_plan
from app.services.erasure.schemas import ErasureReport, ErasureRequest
from app.services.events.service import record_event
from app.services.jobs.kinds import JobKind, Steps
from app.services.jobs.records import JobRecord
from app.services.jobs.service import forget_person, get_job
from app.tables.keys import is_case_coded

PAUSE_SECONDS = 1.0

_NOT_REWRITTEN = Message("file_not_rewritten")
_LEFT_BY_POSTGRES = Message("left_by_postgres")

logger = logging.getLogger(__name__)


def _prepare(db: Session, job: JobRecord, settings: Settings) -> tuple[ErasureRequest, Settings]:
    return ErasureRequest.model_validate(job.arguments), settings


def _commit(db: Session, job: JobRecord, plan: ErasurePlan) -> dict[str, Any]:
    if not plan.is_complete(db):
        raise OutdatedError("dataset_changed")
    request = ErasureRequest.model_validate(job.arguments)
    report = ErasureReport(
        dry_run=request.dry_run,
        datasets_searched=plan.search.searched_count,
        notices=list(plan.search.notices(db)),
    )
    for store in plan.stores:
        store.describe(db, report)
    if not report.dry_run:
        if not request.accept_alias_loss:
            _check_aliases_survive(report)
        if report.rows:
            _keep_out(db, job, plan)
        for store in plan.stores:
            store.erase(db, report, job)
        record_event(db, "person.erased", by=job.key_id, job=job.id, rows=report.rows)
        is_postgres = db.get_bind().dialect.name == "postgresql"
        # The rewrite takes its notice away, so the report is true however the job ends.
        report.notices.append(_LEFT_BY_POSTGRES if is_postgres else _NOT_REWRITTEN)
    forget_person(job)
    return report.model_dump()


def _check_aliases_survive(report: ErasureReport) -> None:
    if lost := [each for each in report.versions if each.outcome == "not_retrained"]:
        aliases = [Message("alias.name", alias=a, model=v.model) for v in lost for a in v.aliases]
        raise ConflictError("aliases_lost.stopped", aliases=aliases, reason=lost[0].reason)


def _keep_out(db: Session, job: JobRecord, plan: ErasurePlan) -> None:
    search, request = plan.search, plan.search.request
    id = request.id if search.is_cased else min(search.spellings)
    is_cased = search.is_cased or is_case_coded(id)
    remember_erased(db, job.id, id, request.columns, plan.settings, is_cased=is_cased)


def _clean_up(database: Database, job: JobRecord) -> None:
    if not database.is_sqlite:
        return
    if job.result is None:
        database.empty_log()
        return
    report = ErasureReport.model_validate(job.result)
    # `secure_delete` misses the copies that SQLite leaves when it moves rows between pages.
    # Those of a dry run's argument matter only if the person is nowhere else in the file.
    if not (report.dry_run and report.rows):
        with suppress(StorageFullError):
            database.rewrite_file()
            report.notices = [each for each in report.notices if each != _NOT_REWRITTEN]
            with database.write() as db:
                get_job(db, job.id).result = report.model_dump()
    while not database.empty_log():
        logger.info("Job %s is waiting for a reader of the database to finish", job.id)
        time.sleep(PAUSE_SECONDS)


ERASURE = JobKind(
    "erasure",
    _prepare,
    Steps(make_plan),
    _commit,
    clean_up=_clean_up,
    queue=lambda db, arguments: "erasures",
)
