from datetime import datetime
from typing import Any

from sqlalchemy import Double
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.records import JsonWithMessages, Record, new_id, now
from app.infra.database.scope import ModelBoundRecord, OwnedRecord, Scope

# `committed` is internal: the work is stored, but other processes' caches may not show it yet.
CANCELLABLE = ("queued", "running")
UNFINISHED = (*CANCELLABLE, "committed")
# An argument of this name is stored only for as long as the job needs it.
PERSON = "person"


class JobRecord(OwnedRecord, ModelBoundRecord):
    __tablename__ = "jobs"
    holds_personal_data = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    queue: Mapped[str]
    model: Mapped[str | None] = mapped_column(index=True)
    key_id: Mapped[str]
    arguments: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    result: Mapped[dict[str, Any] | None] = mapped_column(JsonWithMessages)
    # A message, as `detail`, beside its `code` and public facts.
    error: Mapped[dict[str, Any] | None] = mapped_column(JsonWithMessages)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def scope(self) -> Scope:
        """Its request was checked in the caller's scope, so its work needs no limits."""
        return Scope(self.workspace, self.owner)


class WorkerRecord(Record):
    __tablename__ = "workers"
    holds_personal_data = False

    id: Mapped[str] = mapped_column(primary_key=True)
    # Seconds since 1970 on the database's clock, as machines' clocks disagree.
    seen_at: Mapped[float] = mapped_column(Double)
