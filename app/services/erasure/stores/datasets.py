"""Uploaded rows, and the notices that quote them."""

from collections.abc import Callable, Iterable
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.messages.wording import phrase
from app.services.datasets.records import DatasetBlobRecord, DatasetRecord
from app.services.datasets.service import load_table, replace_table
from app.services.erasure import rows
from app.services.erasure.schemas import ErasedRows, ErasureReport, PersonalData, PersonalRows
from app.services.erasure.stores.store import Excerpt, Store, Work
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord


class DatasetStore(Store[DatasetRecord]):
    records = (DatasetRecord, DatasetBlobRecord)

    def find(self, db: Session) -> dict[str, DatasetRecord]:
        return {id: each for id in self.search.holders if (each := db.get(DatasetRecord, id))}

    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        found.datasets += [
            PersonalRows(dataset=id, name=each.name, rows=self.search.results[id].cells, batches=[])
            for id, each in self.find(db).items()
        ]
        return ()

    def to_prepare(self, db: Session) -> dict[str, Callable[[Session], Work]]:
        return {id: partial(self._load, id) for id in self.find(db)}

    def _load(self, id: str, db: Session) -> Work:
        inputs = load_table(db, id), self.search.results[id].rows
        return lambda in_child, span: in_child(rows.table_without, inputs, span)

    def describe(self, db: Session, report: ErasureReport) -> None:
        for id, dataset in self.find(db).items():
            count = len(self.search.results[id].rows)
            report.datasets.append(
                ErasedRows(dataset=id, rows=count, rows_left=dataset.row_count - count)
            )
            report.rows += count

    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None:
        for (id, dataset), erased in zip(self.find(db).items(), report.datasets, strict=True):
            replace_table(db, dataset, self.prepared[id])
            # A file about one person is often named after them.
            if not dataset.row_count:
                dataset.name = phrase("fact.erased")
            record_event(
                db, "dataset.erased", by=job.key_id, dataset=id, job=job.id, rows=erased.rows
            )
        for dataset in db.scalars(select(DatasetRecord)).all():
            dataset.notices = self.search.redacted(dataset.notices, dataset.id)
