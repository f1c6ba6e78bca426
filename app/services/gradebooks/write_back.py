"""The write-back job: a batch's predictions, as a line item and results in each open class."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.database.records import now
from app.infra.errors import ConflictError, InvalidInputError, NotFoundError
from app.infra.settings import Settings
from app.services.batches.results import StoredBatch, load_batch
from app.services.batches.schemas import BatchRequest
from app.services.datasets.service import columns_of, get_dataset
from app.services.datasets.stored import from_parquet
from app.services.events.service import record_event
from app.services.gradebooks import names
from app.services.gradebooks.connections import SisAccess, get_connection, load_access
from app.services.gradebooks.parsing import check_is_gradebook
from app.services.gradebooks.schemas import WriteBackArguments, WriteBackReport
from app.services.jobs.kinds import JobKind
from app.services.jobs.records import JobRecord
from app.services.jobs.service import get_job
from app.services.registry.records import VersionRecord
from app.services.registry.versions import get_version
from app.tables.columns import Column
from app.tables.keys import match_key

if TYPE_CHECKING:
    from app.services.gradebooks.sis.writing import Predictions

DECIMALS = 2
NOT_A_GRADE = "A forecast, not a grade."


@dataclass(frozen=True)
class _Inputs:
    request: WriteBackArguments
    access: SisAccess
    batch: StoredBatch
    made_at: datetime
    coverage: float


def accept(db: Session, request: WriteBackArguments) -> WriteBackArguments:
    get_connection(db, request.connection)
    batch = load_batch(db, get_job(db, request.batch))
    check_is_gradebook(get_dataset(db, batch.dataset_id))
    try:
        version = get_version(db, batch.model, batch.version)
    except NotFoundError:
        raise ConflictError("version_deleted", version=batch.version, model=batch.model) from None
    target = batch.table.columns[-1].name
    if match_key(version.target) != match_key(target):
        raise InvalidInputError("target_differs.name", predicted=version.target, made_for=target)
    if version.task == "classification" and batch.positive_class is None:
        raise InvalidInputError("no_score")
    if version.task == "regression":
        _check_points(db, version, batch.table.columns)
    return request


def _check_points(db: Session, version: VersionRecord, columns: list[Column]) -> None:
    """A model that learned marks out of 100 must not fill a line item that is out of 50."""
    learned = [
        points
        for id in version.dataset_ids
        for points in _most_points(columns_of(get_dataset(db, id)))
    ]
    for points in _most_points(columns):
        if learned and not min(learned) <= points <= max(learned):
            raise InvalidInputError("target_differs.points", learned=max(learned), points=points)


def _most_points(columns: list[Column]) -> list[float]:
    ends = [(c.min, c.max) for c in columns if c.name == names.TARGET_MAX and c.role]
    return [points for pair in ends for points in pair if points is not None]


def _prepare(db: Session, job: JobRecord, settings: Settings) -> _Inputs:
    request = WriteBackArguments.model_validate(job.arguments)
    scoring = get_job(db, request.batch)
    return _Inputs(
        request,
        load_access(db, request.connection, settings),
        load_batch(db, scoring),
        scoring.created_at,
        BatchRequest.model_validate(scoring.arguments).coverage,
    )


def _predictions(inputs: _Inputs) -> "Predictions":
    import polars as pl

    from app.predictors.inference.scoring import PROBABILITY
    from app.services.gradebooks.sis.writing import Predictions

    batch = inputs.batch
    target, scored = batch.table.columns[-1].name, from_parquet(batch.predictions)
    rows = batch.table.open().frame.select(
        pl.col(names.CLASS).alias("class"),
        row=pl.int_range(1, pl.len() + 1),
        student=names.STUDENT,
        is_waiting=pl.col(names.STANDING) == names.TO_PREDICT,
        min=names.TARGET_MIN,
        max=names.TARGET_MAX,
    )

    def points(name: str) -> pl.Expr:
        # A SIS may refuse a score that is off the item's range.
        low, high = pl.col("min").fill_null(-math.inf), pl.col("max").fill_null(math.inf)
        return pl.col(name).round(DECIMALS).clip(low, high)

    if "low" in scored.columns:
        title = f"Predicted {target}"
        interval = pl.format(
            f" {inputs.coverage:.0%} interval: {{}} to {{}}.", points("low"), points("high")
        )
        rows = rows.hstack(scored.select("value", "low", "high")).with_columns(
            score=points("value"), comment=NOT_A_GRADE + interval.fill_null("")
        )
    else:
        title = f"Chance of {batch.positive_class} in {target} (%)"
        chance = scored[f"{PROBABILITY}{batch.positive_class}"] * 100
        rows = rows.with_columns(
            score=chance.round(), comment=pl.lit(NOT_A_GRADE), min=pl.lit(0.0), max=pl.lit(100.0)
        )
    return Predictions(batch.model, target, inputs.request.title or title, inputs.made_at, rows)


def _compute(inputs: _Inputs, progress: Progress) -> WriteBackReport:
    from app.services.gradebooks.sis.client import open_sis
    from app.services.gradebooks.sis.writing import write_back

    dry_run = inputs.request.dry_run
    with open_sis(inputs.access, *([] if dry_run else ["gradebook.createput"])) as sis:
        return write_back(sis, _predictions(inputs), now().date(), progress, dry_run=dry_run)


def _commit(db: Session, job: JobRecord, report: WriteBackReport) -> dict[str, Any]:
    request = WriteBackArguments.model_validate(job.arguments)
    if not report.dry_run:
        about = {"connection": request.connection, "batch": request.batch, "job": job.id}
        record_event(db, "connection.written", by=job.key_id, rows=report.written, **about)
    return report.model_dump()


WRITE_BACK = JobKind(
    "oneroster_write_back",
    _prepare,
    _compute,
    _commit,
    preload=("app.services.gradebooks.sis.writing",),
)
