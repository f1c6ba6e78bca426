from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column, query_expression

from app.infra.database.records import now
from app.infra.database.scope import WorkspaceRecord


class EventRecord(WorkspaceRecord):
    __tablename__ = "events"
    holds_personal_data = False
    # Readers keep their place by number, so SQLite must never use one again.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    type: Mapped[str] = mapped_column(index=True)
    key_id: Mapped[str | None]
    data: Mapped[dict[str, Any]]
    # Not stored: the audit log's query fills it in.
    key_name: Mapped[str | None] = query_expression()
