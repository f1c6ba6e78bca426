from datetime import UTC, datetime
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from app.infra.database.records import now
from app.infra.messages.wording import phrase
from app.infra.web.paging import Page
from app.infra.web.schemas import Label, ModelName, RequestBody, View, with_example
from app.services.access.callers import Role


class KeyRequest(RequestBody):
    model_config = with_example({"name": "school portal", "role": "predict"})

    name: Label = Field(description="Who or what the key is for.")
    role: Role = Field(description="Each role may do all that the one before it may.")
    models: list[ModelName] | None = Field(
        None, min_length=1, max_length=1000, description="Limits the key to these models."
    )
    expires_at: AwareDatetime | None = Field(None, lt=datetime(9000, 1, 1, tzinfo=UTC))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.role == "admin" and self.models is not None:
            raise ValueError(phrase("fault.limited_admin"))
        if self.expires_at is not None and self.expires_at <= now():
            raise ValueError(phrase("fault.expired"))
        return self


class Key(View):
    id: str
    name: str
    role: Role
    models: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="The secret. It is shown only this once.")


class KeyPage(Page[Key]):
    pass
