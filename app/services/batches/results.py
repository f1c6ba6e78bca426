"""A finished batch, loaded for a download or a write-back."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.infra.errors import ConflictError, NotFoundError
from app.services.batches.job import BATCH
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.batches.schemas import Format, Order
from app.services.datasets.service import get_dataset, load_table, load_window
from app.services.datasets.stored import StoredTable
from app.services.jobs.records import JobRecord
from app.services.jobs.schemas import Job


@dataclass(frozen=True)
class StoredBatch:
    dataset_id: str
    model: str
    version: int
    id_header: str | None
    positive_class: str | None
    table: StoredTable
    predictions: bytes
    # The dataset's row that `table` starts at, when it holds only the parts that a page needs.
    first_row: int = 0


@dataclass(frozen=True)
class Selection:
    """Which rows to give, and how."""

    format: Format
    order: Order
    risk_class: str | None
    offset: int
    limit: int | None


def load_batch(db: Session, job: JobRecord, selection: Selection | None = None) -> StoredBatch:
    if job.kind != BATCH.name:
        raise NotFoundError("result_not_found.kind", job=job.id)
    if job.status != "succeeded":
        raise ConflictError("result_not_ready", status=Job.model_validate(job).status)
    if (batch := db.get(BatchRecord, job.id)) is None:
        raise NotFoundError("result_not_found")
    if selection and selection.order == "input" and selection.limit:
        dataset = get_dataset(db, batch.dataset_id)
        table, start = load_window(db, dataset, selection.offset, selection.limit)
        first_row = selection.offset - start
    else:
        table, first_row = load_table(db, batch.dataset_id), 0
    return StoredBatch(
        dataset_id=batch.dataset_id,
        model=batch.model,
        version=batch.version,
        id_header=batch.id_header,
        positive_class=batch.positive_class,
        table=table,
        predictions=BatchBlobRecord.read(db, job.id, PREDICTIONS),
        first_row=first_row,
    )


def render(batch: StoredBatch, selection: Selection) -> bytes:
    """For a child process, which is where polars is loaded."""
    from app.services.batches.sheets import write_result

    return write_result(batch, selection)
