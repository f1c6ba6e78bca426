"""Storing, loading and deleting datasets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.infra.errors import ConflictError, ForbiddenError, NotFoundError
from app.infra.messages.message import Message
from app.services.access.callers import Caller
from app.services.datasets.records import DatasetBlobRecord, DatasetRecord, LineageRecord
from app.services.datasets.revisions import revisions_read
from app.services.datasets.stored import StoredTable
from app.services.events.service import record_event
from app.tables.columns import Column
from app.tables.options import Source


def create_dataset(db: Session, name: str, table: StoredTable, *, by: str) -> DatasetRecord:
    dataset = DatasetRecord(name=name, key_id=by)
    store_table(db, dataset, table)
    record_event(db, "dataset.created", by=by, dataset=dataset.id, rows=table.row_count)
    return dataset


def store_table(db: Session, dataset: DatasetRecord, table: StoredTable) -> None:
    dataset.row_count = table.row_count
    dataset.columns = [column.model_dump(mode="json") for column in table.columns]
    dataset.notices = table.notices
    dataset.source = table.source.model_dump(mode="json") if table.source else None
    dataset.part_starts = list(table.parts)
    db.add(dataset)
    db.flush()
    for start, part in table.parts.items():
        DatasetBlobRecord.write(db, dataset.id, str(start), part)


def replace_table(db: Session, dataset: DatasetRecord, table: StoredTable) -> None:
    DatasetBlobRecord.clear(db, dataset.id)
    dataset.revision += 1
    store_table(db, dataset, table)


def get_dataset(db: Session, dataset_id: str) -> DatasetRecord:
    if (dataset := db.get(DatasetRecord, dataset_id)) is None:
        raise NotFoundError("dataset_not_found", dataset_id=dataset_id)
    return dataset


def listed_datasets(caller: Caller) -> Select[DatasetRecord]:
    """A key that is limited to some models finds only the datasets that it uploaded."""
    datasets = select(DatasetRecord).order_by(DatasetRecord.created_at.desc(), DatasetRecord.id)
    if caller.models is None:
        return datasets
    return datasets.where(DatasetRecord.key_id == caller.key_id)


def columns_of(dataset: DatasetRecord) -> list[Column]:
    return [Column.model_validate(column) for column in dataset.columns]


def load_table(db: Session, dataset_id: str) -> StoredTable:
    dataset = get_dataset(db, dataset_id)
    return _load_parts(db, dataset, dataset.part_starts)


def load_window(
    db: Session, dataset: DatasetRecord, offset: int, limit: int
) -> tuple[StoredTable, int]:
    """Only the parts that hold these rows, and where in them the first one is."""
    starts = dataset.part_starts
    wanted = starts[bisect_right(starts, offset) - 1 : bisect_left(starts, offset + limit)]
    return _load_parts(db, dataset, wanted), offset - wanted[0]


def _load_parts(db: Session, dataset: DatasetRecord, starts: Sequence[int]) -> StoredTable:
    revisions_read(db)[dataset.id] = dataset.revision
    return StoredTable(
        row_count=dataset.row_count,
        columns=columns_of(dataset),
        notices=dataset.notices,
        source=Source.model_validate(dataset.source) if dataset.source else None,
        parts={start: DatasetBlobRecord.read(db, dataset.id, str(start)) for start in starts},
    )


def delete_dataset(db: Session, dataset: DatasetRecord, caller: Caller) -> None:
    if caller.models is not None and dataset.key_id != caller.key_id:
        raise ForbiddenError("dataset_not_allowed")
    users = db.scalars(select(LineageRecord).where(LineageRecord.dataset_id == dataset.id)).all()
    if users:
        versions = [Message("version.name", model=use.model, number=use.version) for use in users]
        raise ConflictError("dataset_in_use", versions=versions)
    db.delete(dataset)
    record_event(db, "dataset.deleted", by=caller.key_id, dataset=dataset.id)
