from datetime import datetime
from typing import Any

from pydantic import Field

from app.infra.web.paging import Page
from app.infra.web.schemas import View


class AuditEntry(View):
    id: int = Field(description="Rises in the order in which things happened.")
    at: datetime
    type: str = Field(examples=["alias.moved"])
    workspace: str
    key_id: str | None = Field(description="Null for what was done on the server itself.")
    key_name: str | None
    data: dict[str, Any] = Field(description="Ids, names and counts; never a cell's value.")


class AuditPage(Page[AuditEntry]):
    pass
