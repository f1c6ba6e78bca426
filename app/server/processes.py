"""Starts and stops the processes behind `scorecast serve` and `scorecast worker`."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from app import children
from app.access.first_key import ensure_admin_key
from app.database.connection import Database
from app.database.schema import migrate
from app.datasets import parsing
from app.server import metrics
from app.server.application import create_app
from app.server.logs import configure_logging
from app.server.observer import Observer
from app.settings import Settings
from app.worker import kinds
from app.worker.worker import Worker

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

logger = logging.getLogger(__name__)


def serve(settings: Settings, *, host: str, port: int, processes: int, with_worker: bool) -> None:
    configure_logging()
    if with_worker:
        _preload(*kinds.PRELOAD, *parsing.PRELOAD)
    elif processes == 1:
        _preload(*parsing.PRELOAD)
    _prepare_database(settings, make_key=True)
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "factory": True,
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "timeout_graceful_shutdown": settings.drain_seconds,
    }
    # uvicorn raises a stop signal again once it has stopped, before the worker has drained.
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.default_int_handler)
    with _working(settings) if with_worker else nullcontext() as worker:
        logger.info("Starting. Swagger UI will be at http://%s:%d/docs", host, port)
        if settings.admin_key is None and settings.admin_key_file.exists():
            logger.info("The admin key is in %s", settings.admin_key_file.resolve())
        if processes > 1:
            with metrics.shared_between_processes():
                uvicorn.run(f"{__name__}:app_for_own_process", workers=processes, **options)
        else:
            wake = worker.wake if worker else lambda: None
            uvicorn.run(lambda: _app(settings, wake), workers=1, **options)


def work(settings: Settings) -> None:
    configure_logging()
    _preload(*kinds.PRELOAD)
    _prepare_database(settings, make_key=False)
    stopping = threading.Event()
    for stop in STOP_SIGNALS:
        signal.signal(stop, lambda *_: stopping.set())
    with _working(settings):
        logger.info("Waiting for jobs")
        stopping.wait()


def app_for_own_process() -> ASGIApp:
    """With several processes, uvicorn calls this in each."""
    configure_logging()
    _preload(*parsing.PRELOAD)
    return _app(Settings(), lambda: None)


def _app(settings: Settings, wake_worker: Callable[[], None]) -> ASGIApp:
    """uvicorn has installed its signal handlers by now; the application listens in on them."""
    app = create_app(settings, wake_worker)
    handlers = {stop: signal.getsignal(stop) for stop in STOP_SIGNALS}

    def stop_waiting(number: int, frame: Any) -> None:
        app.state.stopping.set()
        handlers[signal.Signals(number)](number, frame)  # type: ignore[misc, operator]

    for stop in STOP_SIGNALS:
        signal.signal(stop, stop_waiting)
    return Observer(app)


def _preload(*modules: str) -> None:
    # Each child imports the `scorecast` script again, and so the command line behind it.
    children.preload(["app.cli.main", *modules])


def _prepare_database(settings: Settings, *, make_key: bool) -> None:
    database = Database(settings)
    migrate(database)
    if make_key:
        with database.write() as db:
            ensure_admin_key(db, settings)
    database.close()


@contextmanager
def _working(settings: Settings) -> Iterator[Worker]:
    """Run a worker beside the body, then drain it and end the process."""
    worker = Worker(settings)
    worker.start()
    status = 0
    try:
        yield worker
    except SystemExit as stopped:
        status = int(bool(stopped.code))
    except Exception:
        logger.exception("The server failed")
        status = 1
    finally:
        try:
            worker.stop()
        finally:
            # Python would wait for the threads of jobs that were handed back.
            os._exit(status)
