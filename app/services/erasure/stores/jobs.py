"""Results and errors of jobs, whose messages may quote cells and outlive their datasets."""

from collections.abc import Iterable

from sqlalchemy import Text, cast, or_, select
from sqlalchemy.orm import Session, undefer

from app.services.erasure.schemas import ErasureReport, PersonalData
from app.services.erasure.stores.store import Excerpt, Store
from app.services.jobs.records import JobRecord


class JobStore(Store[JobRecord]):
    records = (JobRecord,)

    def find(self, db: Session) -> dict[str, JobRecord]:
        """Those that quote anybody's cell."""
        quoting = [
            cast(each, Text).contains('"cell"') for each in (JobRecord.result, JobRecord.error)
        ]
        jobs = select(JobRecord).where(or_(*quoting)).options(undefer(JobRecord.arguments))
        return {each.id: each for each in db.scalars(jobs)}

    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        """A quoted cell is known to be the person's only while it is in their exported rows."""
        return ()

    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None:
        for each in self.find(db).values():
            about = each.arguments, each.result
            each.result, each.error = self.search.redacted([each.result, each.error], about)
