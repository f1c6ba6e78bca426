"""Making, finding and revoking keys. Only a key's digest is stored."""

import hashlib
import math
import secrets

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.database.records import now
from app.infra.errors import ConflictError, NotAuthenticatedError, NotFoundError
from app.services.access.callers import Caller
from app.services.access.records import KeyRecord
from app.services.access.schemas import Key, KeyRequest, NewKey
from app.services.events.service import record_event


def digest_of(secret: bytes) -> str:
    # Keys are random and long, so a slow password hash would add nothing but delay.
    return hashlib.sha256(secret).hexdigest()


def create_key(db: Session, request: KeyRequest, *, by: str | None) -> NewKey:
    secret = f"sc_{secrets.token_urlsafe(32)}"
    key = store_key(db, request, secret, by=by)
    return NewKey(**Key.model_validate(key).model_dump(), key=secret)


def store_key(db: Session, request: KeyRequest, secret: str, *, by: str | None) -> KeyRecord:
    key = KeyRecord(**request.model_dump(), digest=digest_of(secret.encode()))
    db.add(key)
    db.flush()
    record_event(db, "key.created", by=by, key=key.id, role=key.role)
    return key


def get_key(db: Session, key_id: str) -> KeyRecord:
    if (key := db.get(KeyRecord, key_id)) is None:
        raise NotFoundError("key_not_found", key_id=key_id)
    return key


def find_caller(db: Session, digest: str) -> Caller:
    key = db.scalar(select(KeyRecord).where(KeyRecord.digest == digest))
    if key is None or key.revoked_at is not None:
        raise NotAuthenticatedError("invalid_key")
    return Caller(
        key_id=key.id,
        role=key.role,
        models=None if key.models is None else frozenset(key.models),
        expires_at=math.inf if key.expires_at is None else key.expires_at.timestamp(),
    )


def revoke_key(db: Session, key: KeyRecord, *, by: str | None) -> None:
    if key.revoked_at is not None:
        return
    if key.role == "admin" and not _has_other_admin(db, key):
        raise ConflictError("last_admin_key")
    key.revoked_at = now()
    changes.announce(db)
    record_event(db, "key.revoked", by=by, key=key.id)


def _has_other_admin(db: Session, key: KeyRecord) -> bool:
    others = select(KeyRecord.id).where(
        KeyRecord.id != key.id,
        KeyRecord.role == "admin",
        KeyRecord.revoked_at.is_(None),
        or_(KeyRecord.expires_at.is_(None), KeyRecord.expires_at > now()),
    )
    return db.scalar(others.limit(1)) is not None
