from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.records import JsonWithMessages, Record, new_id, now
from app.infra.database.scope import WorkspaceRecord


class WebhookRecord(WorkspaceRecord):
    __tablename__ = "webhooks"
    holds_personal_data = False

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str | None]
    url: Mapped[str]
    events: Mapped[list[str]]
    models: Mapped[list[str] | None]
    enabled: Mapped[bool] = mapped_column(default=True)
    encrypted_secret: Mapped[str]
    # Every event up to this one has its delivery, or was not wanted.
    last_event_id: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)


class DeliveryRecord(Record):
    __tablename__ = "webhook_deliveries"
    holds_personal_data = False

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    webhook_id: Mapped[str] = mapped_column(
        ForeignKey("webhooks.id", ondelete="CASCADE"), index=True
    )
    message_id: Mapped[str]
    payload: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[list[Any]] = mapped_column(JsonWithMessages, default=list)
    next_attempt_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
