"""Makes one dataset of a request, however often it is repeated with one `Idempotency-Key`."""

import hashlib
from collections.abc import Callable, Mapping
from typing import IO

from app.infra.database.connection import Database
from app.services.access.idempotency import IdempotentRequest
from app.services.datasets import service
from app.services.datasets.revisions import require_unchanged
from app.services.datasets.schemas import Dataset
from app.services.datasets.stored import StoredTable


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
