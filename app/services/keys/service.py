"""Making, finding and revoking keys. Only a key's digest is stored."""

import secrets

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.database.records import new_id, now
from app.infra.database.scope import DEFAULT_WORKSPACE, Scope, every_workspace, within
from app.infra.errors import ConflictError, NotFoundError
from app.services.access.callers import digest_of
from app.services.access.records import KeyRecord
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord
from app.services.jobs.service import cancel_jobs
from app.services.keys.schemas import Key, KeyRequest, NewKey

PREFIX = "sc_"


def create_key(db: Session, request: KeyRequest, *, by: str | None) -> NewKey:
    secret = PREFIX + secrets.token_urlsafe(32)
    return with_secret(store_key(db, request, secret, by=by), secret)


def with_secret(key: KeyRecord, secret: str) -> NewKey:
    return NewKey(**Key.model_validate(key).model_dump(), key=secret)


def store_key(db: Session, request: KeyRequest, secret: str, *, by: str | None) -> KeyRecord:
    key = KeyRecord(**request.model_dump(), id=new_id(), digest=digest_of(secret.encode()))
    key.workspace, key.owner = request.workspace or DEFAULT_WORKSPACE, request.owner or key.id
    db.add(key)
    db.flush()
    with within(Scope(key.workspace)):
        record_event(db, "key.created", by=by, key=key.id, role=key.role)
    return key


def get_key(db: Session, key_id: str) -> KeyRecord:
    if (key := db.get(KeyRecord, key_id)) is None:
        raise NotFoundError("key_not_found", key_id=key_id)
    return key


def revoke_key(db: Session, key: KeyRecord, *, by: str | None) -> None:
    if key.revoked_at is not None:
        return
    if key.role == "admin" and not _has_other_admin(db, key):
        raise ConflictError("last_admin_key")
    key.revoked_at = now()
    changes.announce(db)
    with within(Scope(key.workspace)):
        record_event(db, "key.revoked", by=by, key=key.id)
    with every_workspace():
        cancel_jobs(db, JobRecord.key_id == key.id, JobRecord.status == "queued", by=by)


def _has_other_admin(db: Session, key: KeyRecord) -> bool:
    others = select(KeyRecord.id).where(
        KeyRecord.id != key.id,
        KeyRecord.role == "admin",
        KeyRecord.revoked_at.is_(None),
        or_(KeyRecord.expires_at.is_(None), KeyRecord.expires_at > now()),
    )
    return db.scalar(others.limit(1)) is not None
