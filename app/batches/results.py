"""A finished batch, loaded for a download or a write-back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.batches.job import BATCH
from app.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.batches.schemas import Format, Order
from app.datasets.service import load_table
from app.datasets.stored import StoredTable
from app.errors import ConflictError, NotFoundError
from app.jobs.records import JobRecord
from app.jobs.schemas import Job

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class StoredBatch:
    dataset_id: str
    model: str
    version: int
    id_header: str | None
    positive_class: str | None
    table: StoredTable
    predictions: bytes

    def open_predictions(self) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self.predictions)


@dataclass(frozen=True)
class Selection:
    """Which rows to give, and how."""

    format: Format
    order: Order
    risk_class: str | None
    offset: int
    limit: int | None


def load_batch(db: Session, job: JobRecord) -> StoredBatch:
    if job.kind != BATCH.name:
        raise NotFoundError(
            "result_not_found",
            f"Only a batch prediction has rows to download. Read `result` in /v1/jobs/{job.id}.",
        )
    if job.status != "succeeded":
        raise ConflictError(
            "result_not_ready",
            f"The job is {Job.model_validate(job).status}; only one that succeeded has a result.",
        )
    if (batch := db.get(BatchRecord, job.id)) is None:
        raise NotFoundError("result_not_found", "The result was deleted with its dataset.")
    return StoredBatch(
        dataset_id=batch.dataset_id,
        model=batch.model,
        version=batch.version,
        id_header=batch.id_header,
        positive_class=batch.positive_class,
        table=load_table(db, batch.dataset_id),
        predictions=BatchBlobRecord.read(db, job.id, PREDICTIONS),
    )


def render(batch: StoredBatch, selection: Selection) -> bytes:
    """For a child process, which is where polars is loaded."""
    from app.batches.sheets import write_result

    return write_result(batch, selection)
