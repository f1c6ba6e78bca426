"""Making and changing webhooks."""

import base64
import secrets

import httpx
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.infra import encryption
from app.infra.database.scope import Scope, every_workspace, within
from app.infra.errors import ConflictError, NotFoundError
from app.infra.outbound import check_url
from app.infra.settings import Settings
from app.services.events.records import EventRecord
from app.services.events.service import record_event
from app.services.webhooks.records import WebhookRecord
from app.services.webhooks.schemas import Webhook, WebhookChange, WebhookRequest, WebhookWithSecret

# Each can keep one of a worker's threads waiting.
MAX_WEBHOOKS = 100


def get_webhook(db: Session, webhook_id: str) -> WebhookRecord:
    if (webhook := db.get(WebhookRecord, webhook_id)) is None:
        raise NotFoundError("webhook_not_found", webhook_id=webhook_id)
    return webhook


def newest_event_id(db: Session) -> int:
    with every_workspace():
        return db.scalar(select(func.max(EventRecord.id))) or 0


def create_webhook(db: Session, request: WebhookRequest, settings: Settings, *, by: str) -> str:
    check_url(request.url, settings)
    if db.scalars(select(func.count(WebhookRecord.id))).one() >= MAX_WEBHOOKS:
        raise ConflictError("too_many_webhooks", most=MAX_WEBHOOKS)
    webhook = WebhookRecord(**request.model_dump(), last_event_id=newest_event_id(db))
    _give_secret(db, webhook, settings)
    _record(db, "webhook.created", webhook, by=by)
    return webhook.id


def change_webhook(
    db: Session, webhook: WebhookRecord, change: WebhookChange, settings: Settings, *, by: str
) -> None:
    if change.url is not None:
        check_url(change.url, settings)
    if change.enabled and not webhook.enabled:
        webhook.last_event_id = newest_event_id(db)
    for field, value in change.model_dump(exclude_unset=True).items():
        if value is not None or field in ("name", "models"):
            setattr(webhook, field, value)
    _record(db, "webhook.changed", webhook, by=by)


def replace_secret(db: Session, webhook: WebhookRecord, settings: Settings, *, by: str) -> str:
    _record(db, "webhook.secret_replaced", webhook, by=by)
    _give_secret(db, webhook, settings)
    return webhook.id


def with_secret(webhook: WebhookRecord, settings: Settings) -> WebhookWithSecret:
    secret = encryption.decrypt(webhook.encrypted_secret, settings)
    return WebhookWithSecret(**Webhook.model_validate(webhook).model_dump(), secret=secret)


def disable_webhook(db: Session, webhook: WebhookRecord) -> None:
    webhook.enabled = False
    _record(db, "webhook.disabled", webhook, by=None)


def delete_webhook(db: Session, webhook: WebhookRecord, *, by: str) -> None:
    db.delete(webhook)
    _record(db, "webhook.deleted", webhook, by=by)


def _give_secret(db: Session, webhook: WebhookRecord, settings: Settings) -> None:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    webhook.encrypted_secret = encryption.encrypt(secret, settings)
    db.add(webhook)
    db.flush()


def _record(db: Session, type: str, webhook: WebhookRecord, *, by: str | None) -> None:
    with within(Scope(webhook.workspace)):
        # The rest of a URL may hold a token.
        record_event(db, type, by=by, webhook=webhook.id, host=httpx.URL(webhook.url).host)
