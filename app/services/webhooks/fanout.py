"""Turns recorded events into deliveries."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.services.events.records import EventRecord
from app.services.jobs.records import JobRecord
from app.services.webhooks.outbox import Outbox
from app.services.webhooks.records import WebhookRecord
from app.services.webhooks.schemas import WebhookMessage

# Other writers wait for this transaction, so it stays short.
DELIVERIES_PER_TURN = 50


def lagging_webhooks(db: Session, event_id: int) -> list[WebhookRecord]:
    """Those that have not been through the events up to `event_id`, the furthest behind first."""
    lagging = select(WebhookRecord).where(
        WebhookRecord.enabled, WebhookRecord.last_event_id < event_id
    )
    return list(db.scalars(lagging.order_by(WebhookRecord.last_event_id)))


def fan_out(db: Session, outbox: Outbox, event_id: int) -> None:
    """Move webhooks towards `event_id`. Writers take turns, so no two workers see one event."""
    room = DELIVERIES_PER_TURN
    for webhook in lagging_webhooks(db, event_id):
        wanted = select(EventRecord).where(
            EventRecord.id.between(webhook.last_event_id + 1, event_id),
            EventRecord.workspace == webhook.workspace,
            EventRecord.type.in_(webhook.events),
        )
        if webhook.models is not None:
            wanted = wanted.where(EventRecord.data["model"].as_string().in_(webhook.models))
        events = db.scalars(wanted.order_by(EventRecord.id).limit(room)).all()
        for event in events:
            outbox.add(db, webhook, _message(db, event), priority=event.id)
        room -= len(events)
        webhook.last_event_id = event_id if room else events[-1].id
        if not room:
            return


def _message(db: Session, event: EventRecord) -> WebhookMessage:
    """Only a job's version or error code goes out, as the rest may quote cells."""
    data = dict(event.data)
    if event.type in ("job.succeeded", "job.failed") and (job := db.get(JobRecord, data["job"])):
        if job.error:
            data["error"] = job.error["code"]
        elif job.result and "version" in job.result:
            data["version"] = job.result["version"]
    return WebhookMessage(type=event.type, timestamp=event.at, data=data)
