"""The pull job: read a gradebook in a child, and store it only once it is whole."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.database.records import now
from app.infra.settings import Settings
from app.services.datasets.revisions import OutdatedError
from app.services.datasets.service import create_dataset
from app.services.datasets.stored import StoredTable
from app.services.datasets.suppression import ERASURE_NOTICES, SuppressionList
from app.services.gradebooks.connections import SisAccess, get_connection, load_access, view_of
from app.services.gradebooks.names import STANDING, TO_PREDICT
from app.services.gradebooks.schemas import PullArguments
from app.services.jobs.kinds import JobKind
from app.services.jobs.records import JobRecord


@dataclass(frozen=True)
class PullInputs:
    request: PullArguments
    access: SisAccess


def pull_table(inputs: PullInputs, progress: Progress) -> StoredTable:
    from app.services.gradebooks.building.dataset import build_table
    from app.services.gradebooks.building.scope import choose_scope
    from app.services.gradebooks.sis.client import open_sis
    from app.services.gradebooks.sis.reading import read_class_results, read_tables

    options = inputs.request
    people = ["enrollments", "users"] + ["demographics"] * options.demographics
    scopes = ["roster-demographics.readonly"] * options.demographics
    with open_sis(inputs.access, *scopes) as sis:
        book = read_tables(
            sis, ["academicSessions", "courses", "classes", "categories", "lineItems"]
        )
        # A misspelt target or course fails here, before anything about a student is read.
        scope = choose_scope(book, options)
        progress(0.1)
        book |= read_tables(sis, people)
        classes = scope.classes["class"].to_list()
        book["results"] = read_class_results(sis, classes, lambda done: progress(0.3 + 0.65 * done))
    return StoredTable.of(build_table(book, scope, options, inputs.access.settings, now().date()))


def _compute(
    inputs: tuple[PullInputs, SuppressionList], progress: Progress
) -> tuple[StoredTable, SuppressionList]:
    pull, erased = inputs
    return erased.applied_to(pull_table(pull, progress)), erased


def _prepare(db: Session, job: JobRecord, settings: Settings) -> tuple[PullInputs, SuppressionList]:
    request = PullArguments.model_validate(job.arguments)
    access = load_access(db, request.connection, settings)
    return PullInputs(request, access), SuppressionList.load(db, settings)


def _commit(
    db: Session, job: JobRecord, outputs: tuple[StoredTable, SuppressionList]
) -> dict[str, Any]:
    table, erased = outputs
    if not erased.is_current(db):
        raise OutdatedError("dataset_changed")
    request = PullArguments.model_validate(job.arguments)
    connection = view_of(get_connection(db, request.connection))
    dataset = create_dataset(db, request.name or connection.name, table, by=job.key_id)
    standing = next(column for column in table.columns if column.name == STANDING)
    waiting = sum(level.count for level in standing.levels or [] if level.value == TO_PREDICT)
    result = {"dataset": dataset.id, "rows": table.row_count, "to_predict": waiting}
    # Nobody may read the notices of a nightly pull's dataset.
    notices = [each for each in table.notices if each.code in ERASURE_NOTICES]
    return result | {"notices": notices} if notices else result


PULL = JobKind(
    "oneroster_pull",
    _prepare,
    _compute,
    _commit,
    preload=("app.services.gradebooks.building.dataset", "app.services.gradebooks.sis.reading"),
)
