"""Prometheus metrics: calls are counted by each process, and the queue is read when asked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from fastapi import Response
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from app.infra.database.connection import Database
from app.infra.database.records import now
from app.infra.database.scope import every_workspace
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import guarded_router, requires
from app.services.jobs.records import JobRecord, WorkerRecord
from app.services.jobs.schemas import JobStatus

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
MEDIA_TYPE = "text/plain; version=0.0.4"
LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

disable_created_metrics()  # type: ignore[no-untyped-call]
REQUESTS = Counter(
    "scorecast_requests", "Calls answered.", ["method", "route", "status"], registry=None
)
LATENCY = Histogram(
    "scorecast_request_duration_seconds",
    "Time to answer a call.",
    ["method", "route"],
    buckets=LATENCY_BUCKETS,
    registry=None,
)
PREDICTIONS = Counter(
    "scorecast_predictions", "Prediction calls that succeeded.", ["model"], registry=None
)

router = guarded_router("Health")


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
@requires("monitor")
def get_metrics(database: AppDatabase, settings: AppSettings) -> Response:
    """For Prometheus: calls to this server's processes, and the whole service's jobs."""
    registry = CollectorRegistry()
    if FOLDER_VARIABLE in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        for metric in (REQUESTS, LATENCY, PREDICTIONS):
            registry.register(metric)
    registry.register(QueueCollector(database, settings.worker_timeout_seconds))
    return Response(generate_latest(registry), media_type=MEDIA_TYPE)


class QueueCollector(Collector):
    def __init__(self, database: Database, worker_timeout: float) -> None:
        self._database = database
        self._worker_timeout = worker_timeout

    def collect(self) -> Iterator[GaugeMetricFamily]:
        by_status = select(JobRecord.status, func.count()).group_by(JobRecord.status)
        first_queued = select(func.min(JobRecord.created_at)).where(JobRecord.status == "queued")
        is_alive = WorkerRecord.seen_at >= self._database.clock - self._worker_timeout
        with every_workspace(), self._database.read() as db:
            counts = dict(db.execute(by_status).all())
            oldest = db.scalar(first_queued)
            workers = db.scalar(select(func.count()).where(is_alive))
        counts["running"] = counts.get("running", 0) + counts.get("committed", 0)
        jobs = GaugeMetricFamily("scorecast_jobs", "Jobs by status.", labels=["status"])
        for status in get_args(JobStatus):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("scorecast_queue_depth", "Jobs waiting.", counts.get("queued", 0))
        yield GaugeMetricFamily(
            "scorecast_queue_wait_seconds",
            "How long the oldest waiting job has waited.",
            (now() - oldest).total_seconds() if oldest else 0,
        )
        yield GaugeMetricFamily("scorecast_workers", "Workers with a fresh heartbeat.", workers)


@contextmanager
def shared_between_processes() -> Iterator[None]:
    """Processes that start in here count in files of one folder, which any of them can add up."""
    # The files are mapped into memory, and touching a mapped page on a full disk kills a process.
    memory = Path("/dev/shm")
    parent = memory if os.access(memory, os.W_OK) else None
    os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="scorecast-metrics-", dir=parent)
    try:
        yield
    finally:
        remove_shared_folder()


def remove_shared_folder() -> None:
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
