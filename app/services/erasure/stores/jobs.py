"""Results and errors of jobs, whose messages may quote cells and outlive their datasets."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from app.services.datasets.deletion import forget_cells_of_deleted, jobs_quoting_cells
from app.services.erasure.schemas import ErasureReport, PersonalData
from app.services.erasure.stores.store import Excerpt, Store
from app.services.jobs.records import JobRecord


class JobStore(Store[JobRecord]):
    records = (JobRecord,)

    def find(self, db: Session) -> dict[str, JobRecord]:
        """Those that quote anybody's cell."""
        return {each.id: each for each in jobs_quoting_cells(db)}

    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        """A quoted cell is known to be the person's only while it is in their exported rows."""
        return ()

    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None:
        for each in self.find(db).values():
            about = each.arguments, each.result
            each.result, each.error = self.search.redacted([each.result, each.error], about)
            forget_cells_of_deleted(db, each)
