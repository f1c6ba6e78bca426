from functools import partial
from typing import Annotated

from fastapi import Form, Path, Request
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra import child_process
from app.infra.messages.wording import phrase
from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.datasets import service as datasets
from app.services.datasets.intake import store_in_turn, store_upload
from app.services.datasets.parsing import parsing_limits
from app.services.datasets.routes import DatasetId
from app.services.datasets.schemas import Dataset
from app.services.datasets.stored import StoredTable
from app.services.gradebooks import connections, write_back
from app.services.gradebooks.options import GradebookOptions
from app.services.gradebooks.parsing import check_is_gradebook, parse_bundle, rows_to_predict
from app.services.gradebooks.pull import PULL
from app.services.gradebooks.records import ConnectionRecord
from app.services.gradebooks.schemas import (
    BundleUpload,
    Connection,
    ConnectionPage,
    ConnectionRequest,
    PullArguments,
    PullRequest,
    WriteBackArguments,
    WriteBackRequest,
)
from app.services.jobs.queue import AppQueue
from app.services.jobs.schemas import Job

router = guarded_router("OneRoster")

ConnectionId = Annotated[str, Path(description="The connection's `id`.")]


@router.post("/v1/datasets/from-oneroster", status_code=201)
@requires("score", upload=True)
async def create_dataset_from_oneroster(
    request: Request,
    form: Annotated[BundleUpload, Form(media_type="multipart/form-data")],
    idempotency: CurrentIdempotency,
) -> Dataset:
    """One row per student and class, with what was known of them before the target was due.

    Names, contact details and passwords are not stored, and nor is the file.
    """
    return await store_upload(
        request, idempotency, form, parse_bundle, form.options(GradebookOptions)
    )


@router.post("/v1/datasets/{id}/to-predict", status_code=201)
@requires("score")
async def create_dataset_to_predict(
    request: Request,
    id: DatasetId,
    database: AppDatabase,
    settings: AppSettings,
    idempotency: CurrentIdempotency,
) -> Dataset:
    """A new dataset of a OneRoster dataset's active enrolments that have no final yet.

    Give it to training as `for_dataset`, and then to a batch prediction.
    """
    sources: dict[str, int] = {}

    def choose() -> tuple[str, StoredTable]:
        with database.read() as db:
            dataset = datasets.get_dataset(db, id)
            check_is_gradebook(dataset)
            table, sources[id] = datasets.load_table(db, id), dataset.revision
        waiting = child_process.run(parsing_limits(settings), rows_to_predict, table)
        return phrase("dataset_name.to_predict", name=dataset.name), waiting

    return await store_in_turn(request, idempotency, choose, sources=sources)


@router.post("/v1/connections", status_code=201)
@requires("admin")
def create_connection(
    body: ConnectionRequest,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
) -> Connection:
    """Stores how to reach a SIS, with OAuth 2 client credentials. The SIS is not called yet."""
    connections.check_addresses(body, settings)
    secret = body.client_secret.get_secret_value()
    idempotency = idempotency.of(body.model_dump(mode="json"), secret).privately()
    with database.write() as db:
        save = partial(connections.save_connection, db, ConnectionRecord(), body, settings)
        id = idempotency.once(db, lambda: save(by=caller.key_id).id)
        return connections.view_of(connections.get_connection(db, id))


@router.get("/v1/connections")
@requires("admin")
def list_connections(database: AppDatabase, window: PageWindow) -> ConnectionPage:
    """Newest first."""
    newest_first = select(ConnectionRecord).order_by(ConnectionRecord.created_at.desc())
    with database.read() as db:
        records, total = window.of(db, newest_first)
        return ConnectionPage(items=list(map(connections.view_of, records)), total=total)


@router.get("/v1/connections/{id}")
@requires("admin")
def get_connection(id: ConnectionId, database: AppDatabase) -> Connection:
    """Everything but the secret."""
    with database.read() as db:
        return connections.view_of(connections.get_connection(db, id))


@router.put("/v1/connections/{id}")
@requires("admin")
def replace_connection(
    id: ConnectionId,
    body: ConnectionRequest,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
) -> Connection:
    """Needs the secret too, so that a stored one can't be sent to a new address."""
    connections.check_addresses(body, settings)
    with database.write() as db:
        record = connections.get_connection(db, id)
        return connections.save_connection(db, record, body, settings, by=caller.key_id)


@router.delete("/v1/connections/{id}", status_code=204)
@requires("admin")
def delete_connection(id: ConnectionId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Datasets that were pulled through it stay, and so does what was written back."""
    with database.write() as db:
        connections.delete_connection(db, connections.get_connection(db, id), by=caller.key_id)


@router.post("/v1/connections/{id}/pulls", status_code=202)
@requires("admin")
def start_pull(
    id: ConnectionId, body: PullRequest, queue: AppQueue, idempotency: CurrentIdempotency
) -> Job:
    """Queues a job that makes the same dataset as a bundle would. Its `result` names it."""

    def accept(db: Session) -> PullArguments:
        connections.get_connection(db, id)
        return PullArguments(connection=id, **body.model_dump())

    return queue.submit(PULL, body, idempotency, accept=accept)


@router.post("/v1/connections/{id}/write-backs", status_code=202)
@requires("admin")
def start_write_back(
    id: ConnectionId, body: WriteBackRequest, queue: AppQueue, idempotency: CurrentIdempotency
) -> Job:
    """Queues a job that writes a batch's predictions to the gradebook; by default, a dry run.

    They go in a line item of their own with weight 0, which students and families may be able to
    see. The job's `result` counts what was written and lists each refused row.
    """
    request = WriteBackArguments(connection=id, **body.model_dump())
    accept = partial(write_back.accept, request=request)
    return queue.submit(write_back.WRITE_BACK, body, idempotency, accept=accept)
