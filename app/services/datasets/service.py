"""Storing and loading datasets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.errors import NotFoundError
from app.services.datasets.records import DatasetBlobRecord, DatasetRecord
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
    if (dataset := db.scalar(select(DatasetRecord).filter_by(id=dataset_id))) is None:
        raise NotFoundError("dataset_not_found", dataset_id=dataset_id)
    return dataset


def columns_of(dataset: DatasetRecord) -> list[Column]:
    return [Column.model_validate(column) for column in dataset.columns]


def load_table(db: Session, dataset_id: str) -> StoredTable:
    dataset = get_dataset(db, dataset_id)
    return _load_parts(db, dataset, dataset.part_starts)


def load_window(
    db: Session, dataset: DatasetRecord, offset: int, limit: int
) -> tuple[StoredTable, int]:
    """Only the parts that hold these rows, and where in them the first one is."""
    wanted = parts_holding(dataset, offset, limit)
    return _load_parts(db, dataset, wanted), offset - wanted[0]


def parts_holding(dataset: DatasetRecord, offset: int, limit: int) -> list[int]:
    starts = dataset.part_starts
    return starts[bisect_right(starts, offset) - 1 : bisect_left(starts, offset + limit)]


def _load_parts(db: Session, dataset: DatasetRecord, starts: Sequence[int]) -> StoredTable:
    revisions_read(db)[dataset.id] = dataset.revision
    return StoredTable(
        row_count=dataset.row_count,
        columns=columns_of(dataset),
        notices=dataset.notices,
        source=Source.model_validate(dataset.source) if dataset.source else None,
        parts={start: DatasetBlobRecord.read(db, dataset.id, str(start)) for start in starts},
    )
