from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.records import new_id, now
from app.infra.database.scope import WorkspaceRecord


class ConnectionRecord(WorkspaceRecord):
    __tablename__ = "connections"
    holds_personal_data = False

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    settings: Mapped[dict[str, Any]]
    encrypted_secret: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
