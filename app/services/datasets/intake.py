"""Makes one dataset of a request, however often it is repeated with one `Idempotency-Key`."""

import hashlib
from collections.abc import Callable, Mapping
from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.infra.database.connection import Database
from app.services.access.idempotency import IdempotentRequest
from app.services.datasets import service
from app.services.datasets.parsing import parse_in_child
from app.services.datasets.revisions import require_unchanged
from app.services.datasets.schemas import Dataset, UploadForm
from app.services.datasets.stored import StoredTable


async def store_upload(
    request: Request,
    idempotency: IdempotentRequest,
    form: UploadForm,
    parse_file: Callable[..., StoredTable],
    options: BaseModel,
) -> Dataset:
    """`parse_file(path, settings, options)` reads the form's file, in a child."""
    state, file = request.app.state, form.file.file

    def parse() -> tuple[str, StoredTable]:
        return form.dataset_name(), parse_in_child(parse_file, file, state.settings, options)

    idempotency = idempotency.of(form.name, options.model_dump(mode="json"))
    async with state.parsers:
        return await run_in_threadpool(store_once, state.database, idempotency, parse, file)


def store_once(
    database: Database,
    idempotency: IdempotentRequest,
    parse: Callable[[], tuple[str, StoredTable]],
    file: IO[bytes] | None = None,
    sources: Mapping[str, int] | None = None,
) -> Dataset:
    """`parse` gives the name and the table. A repeat must send the same `file`.

    `sources` has, once `parse` has run, the revisions of the datasets that it took rows from.
    """
    if idempotency.token is not None:
        if file is not None:
            file.seek(0)
            idempotency = idempotency.of(hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
        with database.read() as db:
            if earlier := idempotency.earlier_resource(db):
                return Dataset.model_validate(service.get_dataset(db, earlier))
    name, table = parse()
    with database.write() as db:
        # A repeat may have been sent while the first was still being parsed.
        if earlier := idempotency.earlier_resource(db):
            return Dataset.model_validate(service.get_dataset(db, earlier))
        require_unchanged(db, sources or {})
        dataset = service.create_dataset(db, name, table, by=idempotency.key_id)
        idempotency.remember(db, dataset.id)
    return Dataset.model_validate(dataset)
