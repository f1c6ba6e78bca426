from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from app.infra.messages.fields import Sentence
from app.infra.web.paging import Page
from app.infra.web.schemas import Label, ModelName, RequestBody, View, with_example

EventType = Literal[
    "job.queued",
    "job.succeeded",
    "job.failed",
    "job.cancelled",
    "alias.moved",
    "alias.deleted",
    "version.created",
    "version.deleted",
    "model.deleted",
]
DeliveryStatus = Literal["pending", "delivered", "failed"]

Url = Annotated[
    str, Field(max_length=2000, description="Public, or listed in `SCORECAST_OUTBOUND_HOSTS`.")
]
EventTypes = Annotated[list[EventType], Field(min_length=1, max_length=100)]
ModelNames = Annotated[
    list[ModelName],
    Field(min_length=1, max_length=1000, description="Sends only these models' events."),
]


class WebhookRequest(RequestBody):
    model_config = with_example(
        {"url": "https://portal.example/scorecast", "events": ["alias.moved"]}
    )

    url: Url
    name: Label | None = Field(None, description="What the webhook is for.")
    events: EventTypes = Field(
        default=["job.succeeded", "job.failed", "job.cancelled", "alias.moved", "alias.deleted"]
    )
    models: ModelNames | None = None


class WebhookChange(RequestBody):
    """An absent field stays as it is. `null` clears `name` and `models`, and changes no other."""

    model_config = with_example({"enabled": False})

    url: Url | None = None
    name: Label | None = None
    events: EventTypes | None = None
    models: ModelNames | None = None
    enabled: bool | None = Field(None, description="Events while it is off are never sent.")


class Webhook(View):
    id: str
    name: str | None
    url: str
    events: list[EventType]
    models: list[str] | None
    enabled: bool = Field(description="An answer of 410 turns it off.")
    created_at: datetime


class WebhookWithSecret(Webhook):
    secret: str = Field(description="Verifies signatures. It is shown only this once.")


class WebhookPage(Page[Webhook]):
    pass


class WebhookMessage(View):
    type: str
    timestamp: datetime = Field(description="When the event happened.")
    data: dict[str, Any]


class DeliveryAttempt(View):
    at: datetime
    seconds: float
    status_code: int | None = Field(description="The receiver's answer, if there was one.")
    error: Sentence | None = Field(description="Why the attempt failed, if it did.")


class Delivery(View):
    id: str
    message_id: str = Field(description="The header `webhook-id`; a redelivery has the same.")
    payload: WebhookMessage
    status: DeliveryStatus
    attempts: list[DeliveryAttempt]
    next_attempt_at: datetime | None
    created_at: datetime


class DeliveryPage(Page[Delivery]):
    pass
