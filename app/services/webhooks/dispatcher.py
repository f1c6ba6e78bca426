"""The part of a worker that finds new events and delivers them."""

import logging
import threading
import time
from functools import partial
from http import HTTPStatus

from dbos import DBOS
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.database.connection import Database
from app.infra.database.outages import retry_through_outage
from app.infra.database.scope import every_workspace
from app.infra.settings import Settings
from app.services.jobs.queue import dbos_client, register_workflow
from app.services.webhooks import fanout, service
from app.services.webhooks.outbox import QUEUE, WORKFLOW, Outbox
from app.services.webhooks.records import DeliveryRecord, WebhookRecord
from app.services.webhooks.sending import Outcome, send

POLL_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._outbox = Outbox(database)
        self._sending: set[threading.Thread] = set()
        self._stopped = threading.Event()

    def register(self) -> None:
        """Call before DBOS is launched."""
        wake = partial(DBOS.wake_queue, QUEUE)
        # A worker may stop any number of times under an attempt without that being its fault.
        register_workflow(WORKFLOW, self._run, wake, max_recoveries=None)
        # One call at a time to each webhook and no limit over all, so none waits for another.
        dbos_client(self._database).register_queue(
            QUEUE, partition_concurrency=1, polling_interval_sec=POLL_SECONDS
        )

    def start(self) -> None:
        threading.Thread(target=self._watch, name="webhooks", daemon=True).start()

    def stop(self, deadline: float) -> None:
        """Let calls under way end, until `deadline` on the monotonic clock, so none is repeated."""
        self._stopped.set()
        while self._sending and time.monotonic() < deadline:
            time.sleep(0.05)

    def _watch(self) -> None:
        seen = 0
        # An event goes out a pause after it was first seen. By then no cache predates it.
        while not self._stopped.wait(changes.TRUST_SECONDS):
            try:
                with every_workspace():
                    seen = self._dispatch(seen)
            except Exception as error:
                logger.warning("Webhooks are held up: %s", error)
                self._stopped.wait(10 * changes.TRUST_SECONDS)

    def _dispatch(self, event_id: int) -> int:
        """Queue deliveries for the events up to `event_id`, and give the newest event's id."""
        with self._database.read() as db:
            newest = service.newest_event_id(db)
            is_due = bool(fanout.lagging_webhooks(db, event_id))
        if is_due:
            with self._database.write() as db:
                fanout.fan_out(db, self._outbox, event_id)
            DBOS.wake_queue(QUEUE)
        return newest

    def _run(self, delivery_id: str, earlier_attempts: int) -> None:
        self._sending.add(threading.current_thread())
        try:
            if not self._stopped.is_set():
                with every_workspace():
                    self._attempt(delivery_id, earlier_attempts)
                return
        finally:
            self._sending.discard(threading.current_thread())
        # Returning would end the workflow. Left pending, it goes to the next worker.
        threading.Event().wait()

    def _attempt(self, delivery_id: str, earlier_attempts: int) -> None:
        """The log is the checkpoint: an attempt that is in it is neither made nor logged again."""

        def find(db: Session) -> tuple[WebhookRecord, DeliveryRecord] | None:
            delivery = db.get(DeliveryRecord, delivery_id)
            if delivery is None or len(delivery.attempts) != earlier_attempts:
                return None
            return service.get_webhook(db, delivery.webhook_id), delivery

        def write() -> None:
            with self._database.write() as db:
                if current := find(db):
                    self._record_outcome(db, *current, outcome)

        if found := retry_through_outage(lambda: self._database.fetch(find)):
            outcome = send(*found, self._settings)
            retry_through_outage(write)

    def _record_outcome(
        self, db: Session, webhook: WebhookRecord, delivery: DeliveryRecord, outcome: Outcome
    ) -> None:
        if outcome.attempt.status_code == HTTPStatus.GONE:
            service.disable_webhook(db, webhook)
        schedule = self._settings.webhook_retry_seconds if webhook.enabled else []
        pauses = [max(pause, outcome.retry_after) for pause in schedule]
        self._outbox.record_attempt(db, delivery, outcome.attempt, pauses)
