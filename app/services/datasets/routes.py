import tempfile
from functools import partial
from typing import Annotated

from fastapi import Form, Path, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.datasets import deletion, service
from app.services.datasets.intake import store_in_turn, store_upload
from app.services.datasets.parsing import parse_file, parse_in_child, parse_rows
from app.services.datasets.records import DatasetRecord
from app.services.datasets.schemas import Dataset, DatasetPage, FileUpload, RowPage, RowsRequest
from app.services.events.service import record_event
from app.tables.options import ReadOptions

router = guarded_router("Datasets")

DatasetId = Annotated[str, Path(description="The `id` that the upload returned.")]


@router.post("/v1/datasets", status_code=201)
@requires("score", upload=True)
async def upload_dataset(
    request: Request,
    form: Annotated[FileUpload, Form(media_type="multipart/form-data")],
    idempotency: CurrentIdempotency,
) -> Dataset:
    """Send a file as it was saved. `notices` says what was left out or read as missing.

    Only the typed table is stored, never the file.
    """
    return await store_upload(request, idempotency, form, parse_file, form.options(ReadOptions))


@router.post("/v1/datasets/from-rows", status_code=201)
@requires("score", upload=True, raw_body=RowsRequest)
async def create_dataset_from_rows(
    request: Request, settings: AppSettings, idempotency: CurrentIdempotency
) -> Dataset:
    """Cells are read by the same rules as in a file. `null` is a missing value."""
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            await run_in_threadpool(file.write, chunk)
        parse = partial(parse_in_child, parse_rows, file, settings)
        return await store_in_turn(request, idempotency, parse, file=file)


@router.get("/v1/datasets")
@requires("score")
def list_datasets(database: AppDatabase, window: PageWindow) -> DatasetPage:
    """Newest first."""
    query = select(DatasetRecord).order_by(DatasetRecord.created_at.desc(), DatasetRecord.id)
    with database.read() as db:
        return window.page(db, query, DatasetPage)


@router.get("/v1/datasets/{id}")
@requires("score")
def get_dataset(id: DatasetId, database: AppDatabase) -> Dataset:
    """Each column's type and profile, and the notices from the upload."""
    with database.read() as db:
        return Dataset.model_validate(service.get_dataset(db, id))


@router.get("/v1/datasets/{id}/rows")
@requires("score")
def list_dataset_rows(
    id: DatasetId, database: AppDatabase, caller: CurrentCaller, window: PageWindow
) -> RowPage:
    """The rows as they were typed, in the order of the upload."""
    with database.read() as db:
        dataset = service.get_dataset(db, id)
        table, start = service.load_window(db, dataset, window.offset, window.limit)
    rows = table.open().rows(start, window.limit)
    with database.write() as db:
        record_event(
            db, "dataset.read", by=caller.key_id, dataset=id, offset=window.offset, rows=len(rows)
        )
    return RowPage(items=rows, total=dataset.row_count)


@router.delete("/v1/datasets/{id}", status_code=204)
@requires("score")
def delete_dataset(id: DatasetId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Answers 409 while a version that learned from it exists."""
    with database.write() as db:
        deletion.delete_dataset(db, service.get_dataset(db, id), by=caller.key_id)
