from fastapi import Request, Response
from sqlalchemy.orm import Session

from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.erasure import export
from app.services.erasure.job import ERASURE
from app.services.erasure.schemas import ErasureRequest, PersonalData, PersonRequest
from app.services.erasure.search import check_columns
from app.services.events.service import record_event
from app.services.jobs.queue import AppQueue
from app.services.jobs.schemas import Job

router = guarded_router("Erasure")


@router.post("/v1/erasures", status_code=202)
@requires("admin")
def start_erasure(
    request: Request, body: ErasureRequest, queue: AppQueue, idempotency: CurrentIdempotency
) -> Job:
    """Queues a job that removes a person's rows from every dataset and batch result.

    Each version that learned from them is deleted. One that holds an alias is first retrained
    under a new number, which takes the alias. The job's `result` says what was done. It can't be
    undone, and it does not reach backups or downloads.
    """

    def accept(db: Session) -> ErasureRequest:
        check_columns(db, body)
        return body

    # A short id could be found from its digest by trying them all. The key is not in the database.
    idempotency = idempotency.of(request.headers["authorization"].split()[-1])
    return queue.submit(ERASURE, body, idempotency, accept=accept)


@router.post("/v1/erasures/export")
@requires("admin")
def export_person(
    body: PersonRequest,
    response: Response,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
) -> PersonalData:
    """What is held about a person: their rows, predictions, and the versions that learned them.

    It changes nothing. It is a POST to keep the id out of addresses and logs.
    """
    found = export.export_person(database, body, settings)
    with database.write() as db:
        rows = sum(len(dataset.rows) for dataset in found.datasets)
        record_event(db, "person.exported", by=caller.key_id, rows=rows)
    response.headers["Cache-Control"] = "no-store"
    return found
