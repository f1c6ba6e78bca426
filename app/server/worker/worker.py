"""The DBOS executor. DBOS is a singleton, so a process has one worker at most."""

import logging
import threading
import time
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer

from app.infra.database.connection import Database
from app.infra.database.records import new_id
from app.infra.database.scope import every_workspace
from app.infra.settings import Settings
from app.server.worker.heartbeat import Heartbeat
from app.server.worker.kinds import KINDS
from app.server.worker.maintenance import QueueMaintenance
from app.server.worker.runner import JobRunner
from app.services.jobs.queue import (
    APPLICATION_VERSION,
    QUEUES,
    WORKFLOW,
    dbos_client,
    register_workflow,
)
from app.services.webhooks.dispatcher import Dispatcher

POLL_SECONDS = 0.5
MAX_RECOVERIES = 5
HAND_BACK_SECONDS = 5
FOR_EVER = 10**9

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        """It takes no more jobs from the moment that `stopping` is set."""
        self._settings = settings
        self._stopping = stopping
        # Connections of its own, so that a burst of requests can't starve the heartbeat.
        self._database = Database(settings)
        self._id = new_id()
        self._runner = JobRunner(self._database, settings, KINDS)
        self._dispatcher = Dispatcher(self._database, settings)
        self._running: dict[threading.Thread, str] = {}
        timeout = settings.worker_timeout_seconds
        self._maintenance = QueueMaintenance(self._database, settings, self._id, self._running)
        self._heartbeat = Heartbeat(self._database, self._id, timeout, self._keep_up)

    def start(self) -> None:
        DBOS(
            config={
                "name": "scorecast",
                "system_database_url": self._database.url.render_as_string(hide_password=False),
                "system_database_engine": self._database.reconnecting_engine(),
                "application_version": APPLICATION_VERSION,
                # With the default id, a second worker would take the first one's jobs for its own.
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )
        register_workflow(WORKFLOW, self._run, self.wake, max_recoveries=MAX_RECOVERIES)
        self._dispatcher.register()
        self._heartbeat.beat()
        # DBOS notices a queue that is registered after its launch only a second later.
        for queue in QUEUES:
            dbos_client(self._database).register_queue(
                queue,
                partition_worker_concurrency=self._settings.worker_jobs,
                # The place that one owner can't take is there for whoever comes next.
                worker_concurrency=self._settings.worker_jobs + 1,
                polling_interval_sec=POLL_SECONDS,
            )
        DBOS.launch()
        self._heartbeat.start()
        self._dispatcher.start()
        threading.Thread(target=self._stop_taking_jobs, name="stop", daemon=True).start()

    def wake(self) -> None:
        if not self._stopping.is_set():
            for queue in QUEUES:
                DBOS.wake_queue(queue)

    def stop(self) -> None:
        """Give running jobs time to finish, and hand back the rest. The process must then exit."""
        self._stopping.set()
        deadline = time.monotonic() + self._settings.drain_seconds
        with suppress(KeyboardInterrupt):
            if self._running:
                logger.info("Waiting for %d job(s). Ctrl-C stops now", len(self._running))
            while self._running and time.monotonic() < deadline:
                time.sleep(0.05)
            self._dispatcher.stop(deadline)
        if self._running:
            logger.warning("Leaving %d job(s) for the next worker", len(self._running))
        # The database may not answer. The next worker then takes over as after a crash.
        leaving = threading.Thread(target=self._leave, daemon=True)
        leaving.start()
        leaving.join(HAND_BACK_SECONDS)

    def _stop_taking_jobs(self) -> None:
        self._stopping.wait()
        # This stops the queues at once, and keeps DBOS usable while any workflow runs.
        DBOS.destroy(workflow_completion_timeout_sec=FOR_EVER)

    def _keep_up(self) -> None:
        if not self._stopping.is_set():
            with every_workspace():
                self._maintenance.run()

    def _leave(self) -> None:
        self._heartbeat.stop()
        self._maintenance.hand_back()
        self._heartbeat.sign_off()

    def _run(self, job_id: str) -> None:
        self._running[threading.current_thread()] = job_id
        try:
            self._runner.run(job_id)
        finally:
            del self._running[threading.current_thread()]
