from fastapi import Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.errors import NotFoundError
from app.infra.web.lines import Line
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.datasets.records import ErasedPersonRecord
from app.services.erasure import export
from app.services.erasure.job import ERASURE
from app.services.erasure.schemas import ErasureRequest, PersonalData, PersonRequest
from app.services.erasure.search import check_columns
from app.services.events.service import record_event
from app.services.jobs.queue import AppQueue
from app.services.jobs.routes import JobId
from app.services.jobs.schemas import Job

router = guarded_router("Erasure")


@router.post("/v1/erasures", status_code=202)
@requires("admin")
def start_erasure(body: ErasureRequest, queue: AppQueue, idempotency: CurrentIdempotency) -> Job:
    """Queues a job that removes a person's rows from every dataset and batch result.

    Each version that learned from them is deleted. One that holds an alias is first retrained
    under a new number, which takes the alias. The job's `result` says what was done. It can't be
    undone, and it reaches no other workspace, backup or download. Later uploads leave the person
    out.
    """

    def accept(db: Session) -> ErasureRequest:
        check_columns(db, body)
        return body

    return queue.submit(ERASURE, body, idempotency.privately(), accept=accept)


@router.post("/v1/erasures/export")
@requires("admin")
async def export_person(
    request: Request,
    body: PersonRequest,
    response: Response,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
) -> PersonalData:
    """What is held about a person: their rows, predictions, and the versions that learned them.

    It changes nothing. It is a POST to keep the id out of addresses and logs.
    """

    def find() -> PersonalData:
        found = export.export_person(database, body, settings)
        with database.write() as db:
            rows = sum(len(dataset.rows) for dataset in found.datasets)
            record_event(db, "person.exported", by=caller.key_id, rows=rows)
        return found

    response.headers["Cache-Control"] = "no-store"
    parsers: Line = request.app.state.parsers
    return await parsers.run(request, find)


@router.delete("/v1/erasures/{id}", status_code=204)
@requires("admin")
def lift_erasure(id: JobId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Lets the erased id be uploaded again, as when the person returns. It restores nothing."""
    with database.write() as db:
        if (erased := db.scalar(select(ErasedPersonRecord).filter_by(job_id=id))) is None:
            raise NotFoundError("erasure_not_found", job_id=id)
        db.delete(erased)
        record_event(db, "person.readmitted", by=caller.key_id, job=id)
