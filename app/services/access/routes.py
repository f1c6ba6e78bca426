from typing import Annotated

from fastapi import Path
from sqlalchemy import select

from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase
from app.services.access import service
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.records import KeyRecord
from app.services.access.schemas import Key, KeyPage, KeyRequest, NewKey

router = guarded_router("Keys")

KeyId = Annotated[str, Path(description="The key's `id`, not its secret.")]


@router.post("/v1/keys", status_code=201)
@requires("admin")
def create_key(body: KeyRequest, database: AppDatabase, caller: CurrentCaller) -> NewKey:
    """Keep the `key` from the answer: only its hash is stored."""
    with database.write() as db:
        return service.create_key(db, body, by=caller.key_id)


@router.get("/v1/keys")
@requires("admin")
def list_keys(database: AppDatabase, window: PageWindow) -> KeyPage:
    """Newest first, with those that have expired or been revoked."""
    with database.read() as db:
        return window.page(db, select(KeyRecord).order_by(KeyRecord.created_at.desc()), KeyPage)


@router.get("/v1/keys/current")
@requires("predict")
def get_current_key(database: AppDatabase, caller: CurrentCaller) -> Key:
    """The role and limits of the key that makes this call."""
    with database.read() as db:
        return Key.model_validate(service.get_key(db, caller.key_id))


@router.delete("/v1/keys/{id}", status_code=204)
@requires("admin")
def revoke_key(id: KeyId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Once this answers, no process accepts the key."""
    with database.write() as db:
        service.revoke_key(db, service.get_key(db, id), by=caller.key_id)
