"""Stored predictions, one for each row of a dataset."""

from collections.abc import Callable, Iterable
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.errors import NotFoundError
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.erasure import rows
from app.services.erasure.schemas import (
    ErasedPredictions,
    ErasureReport,
    PersonalData,
    PersonalPredictions,
)
from app.services.erasure.stores.store import Excerpt, Store, Work
from app.services.jobs.records import JobRecord
from app.services.jobs.service import get_job


class BatchStore(Store[BatchRecord]):
    records = (BatchRecord, BatchBlobRecord)

    def find(self, db: Session) -> dict[str, BatchRecord]:
        batches = select(BatchRecord).where(BatchRecord.dataset_id.in_(self.search.holders))
        return {each.job_id: each for each in db.scalars(batches.order_by(BatchRecord.job_id))}

    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        datasets = {each.dataset: each for each in found.datasets}
        for id, batch in self.find(db).items():
            entry = PersonalPredictions(
                job=id, model=batch.model, version=batch.version, predictions=[]
            )
            datasets[batch.dataset_id].batches.append(entry)
            read = partial(BatchBlobRecord.read, owner=id, name=PREDICTIONS)
            yield Excerpt(read, rows.predictions_of, self._rows(batch), entry.predictions)

    def to_prepare(self, db: Session) -> dict[str, Callable[[Session], Work]]:
        return {id: partial(self._load, batch) for id, batch in self.find(db).items()}

    def _load(self, batch: BatchRecord, db: Session) -> Work:
        if not (stored := BatchBlobRecord.read(db, batch.job_id, PREDICTIONS)):
            raise NotFoundError("result_not_found")
        inputs = stored, self._rows(batch)
        return lambda in_child, span: in_child(rows.predictions_without, inputs, span)

    def describe(self, db: Session, report: ErasureReport) -> None:
        for id, batch in self.find(db).items():
            report.batches.append(ErasedPredictions(job=id, rows=len(self._rows(batch))))

    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None:
        for id in self.find(db):
            predictions, counts = self.prepared[id]
            BatchBlobRecord.replace(db, id, PREDICTIONS, predictions)
            scoring = get_job(db, id)
            scoring.result = {**(scoring.result or {}), **counts}

    def _rows(self, batch: BatchRecord) -> list[int]:
        return self.search.results[batch.dataset_id].rows
