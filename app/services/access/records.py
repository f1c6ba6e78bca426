from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.records import Record, new_id, now


class KeyRecord(Record):
    """Keys are the whole server's: one is looked up before any workspace is known."""

    __tablename__ = "keys"
    holds_personal_data = False

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    role: Mapped[str]
    workspace: Mapped[str]
    owner: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    models: Mapped[list[str] | None]
    from_setting: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class IdempotencyRecord(Record):
    __tablename__ = "idempotency_keys"
    holds_personal_data = False

    key_id: Mapped[str] = mapped_column(ForeignKey("keys.id"), primary_key=True)
    token: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    resource_id: Mapped[str]
    # With the caller's own key, it gives the secret of a key that the request made.
    salt: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
