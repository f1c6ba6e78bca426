"""Deliveries and their attempts. An attempt is queued in the transaction that calls for it.

Each attempt is a DBOS workflow of its own, delayed by the back-off. A step with `durable_retries`
would sleep instead, and hold a thread and its place in the queue for hours.
"""

import random
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.database.records import new_id, now
from app.infra.errors import ConflictError, NotFoundError
from app.services.jobs.queue import dbos_client, enqueue_options
from app.services.webhooks.records import DeliveryRecord, WebhookRecord
from app.services.webhooks.schemas import DeliveryAttempt, WebhookMessage

QUEUE = "webhooks"
WORKFLOW = "attempt_delivery"
LOG_LENGTH = 1000
# Without this, a receiver that never answers would gather attempts faster than they time out.
RETRY_FOR_AT_MOST = timedelta(days=3)


def deliveries_of(webhook_id: str) -> Select[DeliveryRecord]:
    """Newest first."""
    deliveries = select(DeliveryRecord).where(DeliveryRecord.webhook_id == webhook_id)
    return deliveries.order_by(DeliveryRecord.created_at.desc(), DeliveryRecord.id)


def get_delivery(db: Session, webhook: WebhookRecord, delivery_id: str) -> DeliveryRecord:
    delivery = db.scalar(deliveries_of(webhook.id).where(DeliveryRecord.id == delivery_id))
    if delivery is None:
        raise NotFoundError("delivery_not_found", delivery_id=delivery_id)
    return delivery


class Outbox:
    def __init__(self, database: Database) -> None:
        self._client = dbos_client(database)

    def add(
        self,
        db: Session,
        webhook: WebhookRecord,
        message: WebhookMessage,
        message_id: str | None = None,
        *,
        priority: int | None = None,
    ) -> DeliveryRecord:
        """Lowest `priority` first, after pings, redeliveries and retries, which have none."""
        if not webhook.enabled:
            raise ConflictError("webhook_disabled")
        delivery = DeliveryRecord(
            webhook_id=webhook.id,
            message_id=message_id or f"msg_{new_id()}",
            payload=message.model_dump(mode="json"),
        )
        db.add(delivery)
        db.flush()
        self._queue_attempt(db, delivery, 0, priority)
        return delivery

    def record_attempt(
        self,
        db: Session,
        delivery: DeliveryRecord,
        attempt: DeliveryAttempt,
        pauses: Sequence[float],
    ) -> None:
        """Log an attempt. If it failed, and `pauses` has one for it, queue the next."""
        earlier = len(delivery.attempts)
        delivery.attempts = [
            *delivery.attempts,
            attempt.model_dump() | {"at": attempt.at.isoformat()},
        ]
        may_retry = earlier < len(pauses) and now() - delivery.created_at < RETRY_FOR_AT_MOST
        if attempt.error is not None and may_retry:
            # Deliveries that failed together should not all come back together.
            self._queue_attempt(db, delivery, pauses[earlier] * random.uniform(1, 1.1))
        else:
            delivery.status = "delivered" if attempt.error is None else "failed"
            delivery.next_attempt_at = None
            _trim_log(db, delivery.webhook_id)

    def queue_pending(self, db: Session) -> None:
        """For a database whose queue is new."""
        for delivery in db.scalars(select(DeliveryRecord).filter_by(status="pending")).all():
            self._queue_attempt(db, delivery, 0)

    def _queue_attempt(
        self, db: Session, delivery: DeliveryRecord, pause: float, priority: int | None = None
    ) -> None:
        delivery.next_attempt_at = now() + timedelta(seconds=pause)
        earlier = len(delivery.attempts)
        options = enqueue_options(QUEUE, WORKFLOW, f"{delivery.id}-{earlier}")
        options["queue_partition_key"] = delivery.webhook_id
        if pause:
            options["delay_seconds"] = pause
        if priority:
            options["priority"] = priority
        self._client.enqueue_in_transaction(db, options, delivery.id, earlier)


def _trim_log(db: Session, webhook_id: str) -> None:
    finished = deliveries_of(webhook_id).where(DeliveryRecord.status != "pending")
    oldest = finished.with_only_columns(DeliveryRecord.id).offset(LOG_LENGTH)
    db.execute(delete(DeliveryRecord).where(DeliveryRecord.id.in_(oldest)))
