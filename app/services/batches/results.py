"""A finished batch, loaded for a download or a write-back."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlalchemy.orm import Session

from app.infra.errors import ConflictError, NotFoundError, StorageFullError
from app.services.batches.job import BATCH
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.batches.schemas import Format, Order
from app.services.datasets.records import DatasetBlobRecord
from app.services.datasets.service import columns_of, get_dataset, load_table, parts_holding
from app.services.datasets.stored import StoredTable
from app.services.jobs.records import JobRecord
from app.services.jobs.schemas import Job
from app.services.jobs.service import get_job
from app.tables.columns import Column

CELL_BYTES = {"json": 20, "csv": 5, "xlsx": 5}

# Where a blob starts in a file, and its size.
Span = tuple[int, int]


@dataclass(frozen=True)
class StoredBatch:
    dataset_id: str
    model: str
    version: int
    positive_class: str | None
    table: StoredTable
    predictions: bytes


@dataclass(frozen=True)
class SpooledBatch:
    """A batch whose blobs are in a file, so that no process holds them all."""

    model: str
    version: int
    id_header: str | None
    positive_class: str | None
    columns: list[Column]
    # The dataset's parts by first row, as far as the download needs them.
    parts: dict[int, Span]
    predictions: Span


@dataclass(frozen=True)
class Selection:
    """Which rows to give, and how."""

    format: Format
    order: Order
    risk_class: str | None
    offset: int
    limit: int | None


def get_batch(db: Session, job: JobRecord) -> BatchRecord:
    if job.kind != BATCH.name:
        raise NotFoundError("result_not_found.kind", job=job.id)
    if job.status != "succeeded":
        raise ConflictError("result_not_ready", status=Job.model_validate(job).status)
    if (batch := db.get(BatchRecord, job.id)) is None:
        raise NotFoundError("result_not_found")
    return batch


def load_batch(db: Session, job: JobRecord) -> StoredBatch:
    batch = get_batch(db, job)
    return StoredBatch(
        dataset_id=batch.dataset_id,
        model=batch.model,
        version=batch.version,
        positive_class=batch.positive_class,
        table=load_table(db, batch.dataset_id),
        predictions=BatchBlobRecord.read(db, job.id, PREDICTIONS),
    )


def rough_size(db: Session, job_id: str, selection: Selection) -> int:
    """The bytes of a download, before any work is spent on it."""
    dataset = get_dataset(db, get_batch(db, get_job(db, job_id)).dataset_id)
    rows = min(dataset.row_count, selection.limit or dataset.row_count)
    return rows * len(dataset.columns) * CELL_BYTES[selection.format]


def spool_batch(
    db: Session, batch: BatchRecord, selection: Selection, file: IO[bytes]
) -> SpooledBatch:
    dataset = get_dataset(db, batch.dataset_id)
    starts = dataset.part_starts
    if selection.order == "input" and selection.limit:
        starts = parts_holding(dataset, selection.offset, selection.limit)
    return SpooledBatch(
        model=batch.model,
        version=batch.version,
        id_header=batch.id_header,
        positive_class=batch.positive_class,
        columns=columns_of(dataset),
        parts={at: DatasetBlobRecord.copy_to(db, dataset.id, str(at), file) for at in starts},
        predictions=BatchBlobRecord.copy_to(db, batch.job_id, PREDICTIONS, file),
    )


def render(source: Path, target: Path, batch: SpooledBatch, selection: Selection) -> None:
    """For a child process, which is where polars is loaded."""
    from app.services.batches.sheets import write_result

    try:
        with source.open("rb") as blobs, target.open("wb") as file:
            write_result(file, blobs, batch, selection)
    except OSError:
        raise StorageFullError("storage_full.temporary_files") from None
