from datetime import UTC, datetime
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from app.infra.database.records import now
from app.infra.messages.wording import phrase
from app.infra.web.paging import Page
from app.infra.web.schemas import Label, ModelName, Name, RequestBody, View, with_example
from app.services.access.callers import Role


class KeyRequest(RequestBody):
    model_config = with_example({"name": "school portal", "role": "predict"})

    name: Label = Field(description="Who or what the key is for.")
    role: Role = Field(
        description="`predict`, `score`, `train` and `admin` each add to the one before. "
        "`monitor` reads `/metrics` and nothing else."
    )
    workspace: Name | None = Field(
        None, description="By default the one that this call is in. A new name makes a workspace."
    )
    owner: Label | None = Field(
        None,
        description="Whose datasets and jobs it makes; by default the key's own `id`. "
        "Give a replacement key the same one.",
    )
    models: list[ModelName] | None = Field(
        None, min_length=1, max_length=1000, description="Limits the key to these models."
    )
    expires_at: AwareDatetime | None = Field(None, lt=datetime(9000, 1, 1, tzinfo=UTC))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.role in ("admin", "monitor") and self.models is not None:
            raise ValueError(phrase("fault.limited_role", role=self.role))
        if self.expires_at is not None and self.expires_at <= now():
            raise ValueError(phrase("fault.expired"))
        return self


class Key(View):
    id: str
    name: str
    role: Role
    workspace: str
    owner: str
    models: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="The secret. It is shown only this once.")


class KeyPage(Page[Key]):
    pass


class Workspace(View):
    name: str = Field(examples=["default"])
    keys: int = Field(description="Those that have not been revoked.")
    datasets: int
    models: int


class WorkspacePage(Page[Workspace]):
    pass
