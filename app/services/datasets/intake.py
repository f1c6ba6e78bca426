"""Makes one dataset of a request, however often it is repeated with one `Idempotency-Key`."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import IO, Any

from fastapi import Request
from pydantic import BaseModel

from app.infra import child_process
from app.infra.database.connection import Database
from app.infra.settings import Settings
from app.infra.web.lines import Line
from app.services.access.idempotency import IdempotentRequest
from app.services.datasets import service
from app.services.datasets.parsing import parse_in_child, parsing_limits
from app.services.datasets.revisions import require_unchanged
from app.services.datasets.schemas import Dataset, UploadForm
from app.services.datasets.stored import StoredTable
from app.services.datasets.suppression import SuppressionList

# Gives the dataset's name and its table.
Parse = Callable[[], tuple[str, StoredTable]]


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
    return await store_in_turn(request, idempotency, parse, file=file)


async def store_in_turn(
    request: Request, idempotency: IdempotentRequest, parse: Parse, **inputs: Any
) -> Dataset:
    """`store_once`, in the line for parsers."""
    state = request.app.state
    parsers: Line = state.parsers
    store = partial(store_once, state.database, state.settings, idempotency, parse, **inputs)
    return await parsers.run(request, store)


def store_once(
    database: Database,
    settings: Settings,
    idempotency: IdempotentRequest,
    parse: Parse,
    file: IO[bytes] | None = None,
    sources: Mapping[str, int] | None = None,
) -> Dataset:
    """A repeat must send the same `file`.

    `sources` has, once `parse` has run, the revisions of the datasets that it took rows from.
    """
    if idempotency.token is not None:
        if file is not None:
            file.seek(0)
            idempotency = idempotency.of(hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
        with database.read() as db:
            if earlier := idempotency.earlier_resource(db):
                return Dataset.model_validate(service.get_dataset(db, earlier))
    name, parsed = parse()
    while True:
        erased, table = database.fetch(SuppressionList.load, settings), parsed
        if erased.ids:
            table = child_process.run(parsing_limits(settings), erased.applied_to, parsed)
        with database.write() as db:
            # A repeat may have been sent while the first was still being parsed.
            if earlier := idempotency.earlier_resource(db):
                return Dataset.model_validate(service.get_dataset(db, earlier))
            require_unchanged(db, sources or {})
            if erased.is_current(db):
                dataset = service.create_dataset(db, name, table, by=idempotency.key_id)
                idempotency.remember(db, dataset.id)
                return Dataset.model_validate(dataset)
