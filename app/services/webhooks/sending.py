"""One signed call to a receiver, as the Standard Webhooks specification describes it."""

import json
import logging
import time
from dataclasses import dataclass
from datetime import datetime

import httpx
from standardwebhooks import Webhook as Signer

from app.infra import encryption
from app.infra.database.records import now
from app.infra.errors import ConflictError, ScorecastError
from app.infra.messages.message import Message
from app.infra.outbound import outbound_client, retry_after
from app.infra.settings import Settings
from app.services.webhooks.records import DeliveryRecord, WebhookRecord
from app.services.webhooks.schemas import DeliveryAttempt

MAX_RETRY_AFTER_SECONDS = 3600

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    attempt: DeliveryAttempt
    # The least pause that the receiver asked for.
    retry_after: float


def send(webhook: WebhookRecord, delivery: DeliveryRecord, settings: Settings) -> Outcome:
    """Every failure is an outcome, so that no delivery stays pending for ever."""
    at, started = now(), time.monotonic()
    status_code, error, pause = None, None, 0.0
    try:
        answer = _post(webhook, delivery, settings, at)
        status_code = answer.status_code
        pause = min(retry_after(answer.headers) or 0.0, MAX_RETRY_AFTER_SECONDS)
        if not answer.is_success:
            id = "delivery.redirected" if answer.is_redirect else "delivery.refused"
            error = Message(id, status=status_code)
    except ScorecastError as refusal:
        error = refusal.message
    except httpx.TimeoutException:
        error = Message("delivery.timed_out")
    except httpx.NetworkError as failure:
        error = Message("delivery.no_connection", reason=failure)
    except httpx.RemoteProtocolError:
        # Its text would quote what the receiver sent.
        error = Message("delivery.not_http")
    except Exception:
        logger.exception("Delivery %s failed", delivery.id)
        error = Message("internal_error.delivery")
    seconds = round(time.monotonic() - started, 3)
    attempt = DeliveryAttempt(at=at, seconds=seconds, status_code=status_code, error=error)
    return Outcome(attempt, pause)


def _post(
    webhook: WebhookRecord, delivery: DeliveryRecord, settings: Settings, at: datetime
) -> httpx.Response:
    """The answer's body is never read: it could be endless, or hold students' data."""
    if not webhook.enabled:
        raise ConflictError("webhook_disabled.not_sent")
    body = json.dumps(delivery.payload, separators=(",", ":"))
    signer = Signer(encryption.decrypt(webhook.encrypted_secret, settings))
    headers = {
        "content-type": "application/json",
        "user-agent": "Scorecast",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": signer.sign(delivery.message_id, at, body),
    }
    with (
        outbound_client(settings, seconds=settings.webhook_seconds) as client,
        client.stream("POST", webhook.url, content=body, headers=headers) as answer,
    ):
        return answer
