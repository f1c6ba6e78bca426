import tempfile
from contextlib import ExitStack
from functools import partial
from typing import IO, Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.infra import child_process
from app.infra.messages.message import Message
from app.infra.web.bodies import download_headers, file_response
from app.infra.web.spooled import SpooledResponse
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.batches import job, results
from app.services.batches.records import BatchRecord
from app.services.batches.schemas import BatchRequest, BatchResult, Format, Order
from app.services.events.service import record_event
from app.services.jobs.queue import AppQueue
from app.services.jobs.routes import JobId
from app.services.jobs.schemas import Job
from app.services.jobs.service import get_job
from app.services.registry.schemas import ModelInPath

router = guarded_router("Predictions")

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}


@router.post("/v1/models/{name}/batch-predictions", status_code=202)
@requires("score")
def start_batch_prediction(
    name: ModelInPath, body: BatchRequest, queue: AppQueue, idempotency: CurrentIdempotency
) -> Job:
    """Scores every row of a dataset. A bad row gets its own error and the rest go on."""
    return queue.submit(
        job.BATCH, body, idempotency, model=name, accept=lambda db: job.accept(db, name, body)
    )


@router.get(
    "/v1/jobs/{id}/result",
    response_model=BatchResult,
    responses=file_response(MEDIA_TYPES["csv"], MEDIA_TYPES["xlsx"])["responses"],
)
@requires("score")
async def download_batch_result(
    request: Request,
    id: JobId,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    format: Format = "json",
    order: Annotated[
        Order, Query(description="`risk`: lowest values, or likeliest to be flagged, first.")
    ] = "input",
    risk_class: Annotated[
        str | None, Query(description="The class for `risk`; by default the flagged one.")
    ] = None,
    limit: Annotated[int | None, Query(ge=1, lt=2**31, description="By default, all.")] = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    """The dataset's own rows with their predictions. It is kept until the dataset is deleted."""
    limits = child_process.Limits.of_job(Message("activity.writing"), settings)
    selection = results.Selection(format, order, risk_class, offset, limit)

    def write(file: IO[bytes]) -> BatchRecord:
        with tempfile.TemporaryFile() as blobs:
            with database.read() as db:
                batch = results.get_batch(db, get_job(db, id))
                spooled = results.spool_batch(db, batch, selection, blobs)
            files = map(child_process.SharedFile, (blobs, file))
            child_process.run(limits, results.render, *files, spooled, selection)
        with database.write() as db:
            about = {"job": id, "model": batch.model, "dataset": batch.dataset_id}
            record_event(db, "result.downloaded", by=caller.key_id, format=format, **about)
        return batch

    with ExitStack() as held:
        file = held.enter_context(tempfile.TemporaryFile())
        take = held.enter_context(request.app.state.temporary_files.holding())
        take(await run_in_threadpool(database.fetch, results.rough_size, id, selection))
        # It takes a child as an upload does, so the two wait in one line.
        batch = await request.app.state.parsers.run(request, partial(write, file))
        headers = download_headers(f"{batch.model}-{batch.version}-predictions.{format}")
        return SpooledResponse(file, held.pop_all(), headers, MEDIA_TYPES[format])
