from typing import Annotated

from fastapi import Path
from sqlalchemy import select

from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase
from app.services.access.guard import ChosenWorkspace, CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.access.records import KeyRecord
from app.services.keys import service, workspaces
from app.services.keys.schemas import Key, KeyPage, KeyRequest, NewKey, WorkspacePage

router = guarded_router("Keys")

KeyId = Annotated[str, Path(description="The key's `id`, not its secret.")]


@router.post("/v1/keys", status_code=201)
@requires("admin")
def create_key(
    body: KeyRequest, database: AppDatabase, caller: CurrentCaller, idempotency: CurrentIdempotency
) -> NewKey:
    """Keep the `key` from the answer: only its hash is stored."""
    request = body.model_copy(update={"workspace": body.workspace or caller.workspace})
    idempotency = idempotency.of(body.model_dump(mode="json"))
    with database.write() as db:
        secret = service.PREFIX + idempotency.new_secret(db)
        id = idempotency.once(
            db, lambda: service.store_key(db, request, secret, by=caller.key_id).id
        )
        return service.with_secret(service.get_key(db, id), secret)


@router.get("/v1/keys")
@requires("admin")
def list_keys(database: AppDatabase, window: PageWindow, workspace: ChosenWorkspace) -> KeyPage:
    """Newest first, with the expired and revoked. Of every workspace, unless one is chosen."""
    query = select(KeyRecord).order_by(KeyRecord.created_at.desc())
    with database.read() as db:
        return window.page(
            db, query.filter_by(workspace=workspace) if workspace else query, KeyPage
        )


@router.get("/v1/keys/current")
@requires("predict")
def get_current_key(database: AppDatabase, caller: CurrentCaller) -> Key:
    """The role and limits of the key that makes this call."""
    with database.read() as db:
        return Key.model_validate(service.get_key(db, caller.key_id))


@router.delete("/v1/keys/{id}", status_code=204)
@requires("admin")
def revoke_key(id: KeyId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Once this answers, no process accepts the key. Its waiting jobs are cancelled."""
    with database.write() as db:
        service.revoke_key(db, service.get_key(db, id), by=caller.key_id)


@router.get("/v1/workspaces")
@requires("admin")
def list_workspaces(database: AppDatabase, window: PageWindow) -> WorkspacePage:
    """Those that have a key or a dataset, by name."""
    found = database.fetch(workspaces.describe_workspaces)
    return WorkspacePage(items=found[window.offset :][: window.limit], total=len(found))
