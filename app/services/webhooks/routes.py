from functools import partial
from typing import Annotated

from fastapi import Path
from sqlalchemy import select

from app.infra.database.records import now
from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.events.service import record_event
from app.services.webhooks import service
from app.services.webhooks.outbox import Outbox, deliveries_of, get_delivery
from app.services.webhooks.records import DeliveryRecord, WebhookRecord
from app.services.webhooks.schemas import (
    Delivery,
    DeliveryPage,
    DeliveryStatus,
    Webhook,
    WebhookChange,
    WebhookMessage,
    WebhookPage,
    WebhookRequest,
    WebhookWithSecret,
)

router = guarded_router("Webhooks")

WebhookId = Annotated[str, Path(description="The webhook's `id`.")]
DeliveryId = Annotated[str, Path(description="The delivery's `id`, from the log.")]


@router.post("/v1/webhooks", status_code=201)
@requires("admin")
def create_webhook(
    body: WebhookRequest,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
) -> WebhookWithSecret:
    """Events from now on are posted to `url`. Keep the `secret`: it verifies their signatures."""
    with database.write() as db:
        create = partial(service.create_webhook, db, body, settings, by=caller.key_id)
        id = idempotency.of(body.model_dump(mode="json")).once(db, create)
        return service.with_secret(service.get_webhook(db, id), settings)


@router.get("/v1/webhooks")
@requires("admin")
def list_webhooks(database: AppDatabase, window: PageWindow) -> WebhookPage:
    """Newest first."""
    query = select(WebhookRecord).order_by(WebhookRecord.created_at.desc(), WebhookRecord.id)
    with database.read() as db:
        return window.page(db, query, WebhookPage)


@router.get("/v1/webhooks/{id}")
@requires("admin")
def get_webhook(id: WebhookId, database: AppDatabase) -> Webhook:
    """Everything but its secret."""
    with database.read() as db:
        return Webhook.model_validate(service.get_webhook(db, id))


@router.patch("/v1/webhooks/{id}")
@requires("admin")
def change_webhook(
    id: WebhookId,
    body: WebhookChange,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
) -> Webhook:
    """Pending deliveries go to the new `url` too."""
    with database.write() as db:
        webhook = service.get_webhook(db, id)
        service.change_webhook(db, webhook, body, settings, by=caller.key_id)
        return Webhook.model_validate(webhook)


@router.delete("/v1/webhooks/{id}", status_code=204)
@requires("admin")
def delete_webhook(id: WebhookId, database: AppDatabase, caller: CurrentCaller) -> None:
    """Its log and its pending deliveries go with it."""
    with database.write() as db:
        service.delete_webhook(db, service.get_webhook(db, id), by=caller.key_id)


@router.post("/v1/webhooks/{id}/secret")
@requires("admin")
def replace_webhook_secret(
    id: WebhookId,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
) -> WebhookWithSecret:
    """Every attempt from now on is signed with the new secret."""
    with database.write() as db:
        webhook = service.get_webhook(db, id)
        idempotency.once(
            db, lambda: service.replace_secret(db, webhook, settings, by=caller.key_id)
        )
        return service.with_secret(webhook, settings)


@router.post("/v1/webhooks/{id}/ping", status_code=202)
@requires("admin")
def ping_webhook(
    id: WebhookId, database: AppDatabase, caller: CurrentCaller, idempotency: CurrentIdempotency
) -> Delivery:
    """Queue a test message of the type `ping`. The log shows how it went."""
    message = WebhookMessage(type="ping", timestamp=now(), data={"webhook": id})
    with database.write() as db:
        webhook = service.get_webhook(db, id)

        def ping() -> str:
            record_event(db, "webhook.pinged", by=caller.key_id, webhook=id)
            return Outbox(database).add(db, webhook, message).id

        return Delivery.model_validate(get_delivery(db, webhook, idempotency.once(db, ping)))


@router.get("/v1/webhooks/{id}/deliveries")
@requires("admin")
def list_deliveries(
    id: WebhookId, database: AppDatabase, window: PageWindow, status: DeliveryStatus | None = None
) -> DeliveryPage:
    """Newest first: all that are pending, and the last 1,000 that have ended."""
    query = deliveries_of(id)
    if status is not None:
        query = query.where(DeliveryRecord.status == status)
    with database.read() as db:
        service.get_webhook(db, id)
        return window.page(db, query, DeliveryPage)


@router.post("/v1/webhooks/{id}/deliveries/{delivery}/redeliver", status_code=202)
@requires("admin")
def redeliver(
    id: WebhookId,
    delivery: DeliveryId,
    database: AppDatabase,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
) -> Delivery:
    """Queue the same message, with the same `webhook-id`, as a new delivery."""
    with database.write() as db:
        webhook = service.get_webhook(db, id)

        def send_again() -> str:
            earlier = Delivery.model_validate(get_delivery(db, webhook, delivery))
            record_event(db, "webhook.redelivered", by=caller.key_id, webhook=id, delivery=delivery)
            return Outbox(database).add(db, webhook, earlier.payload, earlier.message_id).id

        return Delivery.model_validate(get_delivery(db, webhook, idempotency.once(db, send_again)))
