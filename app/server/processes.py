"""Starts and stops the processes behind `scorecast serve` and `scorecast worker`."""

import logging
import math
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from app.infra import child_process
from app.infra.child_process import STOP_SIGNALS
from app.infra.database.connection import Database
from app.infra.errors import ScorecastError, UnavailableError
from app.infra.settings import Settings
from app.server import metrics
from app.server.application import create_app
from app.server.interpreter import tune_for_serving
from app.server.logs import configure_logging
from app.server.observer import Observer
from app.server.worker import kinds
from app.server.worker.worker import Worker
from app.services.datasets import parsing
from app.services.keys.first_key import ensure_admin_key
from app.services.reports import service as reports

# uvicorn replaces a process that is silent this long. Its 5 s is too short on a busy machine.
SILENCE_SECONDS = 30

logger = logging.getLogger(__name__)


def serve(settings: Settings, *, host: str, port: int, processes: int, with_worker: bool) -> None:
    configure_logging()
    if with_worker:
        _preload(*kinds.PRELOAD, *parsing.PRELOAD, *reports.PRELOAD)
    elif processes == 1:
        _preload(*parsing.PRELOAD, *reports.PRELOAD)
    _prepare_database(settings, make_key=True)
    listener = _listen(host, port)
    if sys.platform == "linux":
        # Connections inherit it. Closing one would wait for ever on a caller who reads nothing.
        patience = math.ceil(1000 * settings.stall_seconds)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, patience)
    options: dict[str, Any] = {
        "factory": True,
        "workers": processes,
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "ws": "none",
        "timeout_graceful_shutdown": settings.drain_seconds,
        "timeout_worker_healthcheck": SILENCE_SECONDS,
    }
    stopping = threading.Event()
    with _until_exit(settings, stopping, with_worker=with_worker) as wake_worker, listener:
        logger.info(
            "Swagger UI is at http://%s:%d/docs", f"[{host}]" if ":" in host else host, port
        )
        if settings.admin_key is None and settings.admin_key_file.exists():
            logger.info("The admin key is in %s", settings.admin_key_file.resolve())
        if processes > 1:
            config = uvicorn.Config(f"{__name__}:app_for_own_process", **options)
            _supervise(config, listener, stopping)
        else:
            config = uvicorn.Config(lambda: _app(settings, wake_worker, stopping), **options)
            uvicorn.Server(config).run([listener])


def work(settings: Settings) -> None:
    configure_logging()
    _preload(*kinds.PRELOAD)
    _prepare_database(settings, make_key=False)
    stopping = threading.Event()
    with _until_exit(settings, stopping, with_worker=True):
        logger.info("Waiting for jobs")
        # A signal that lands on another thread would never wake this one from a plain wait.
        while not stopping.is_set():
            time.sleep(0.1)


def app_for_own_process() -> ASGIApp:
    """With several processes, uvicorn calls this in each."""
    configure_logging()
    # An orphan would keep the port from the next server.
    child_process.exit_with_parent(metrics.remove_shared_folder)
    _preload(*parsing.PRELOAD, *reports.PRELOAD)
    return _app(Settings(), lambda: None, threading.Event())


def _app(settings: Settings, wake_worker: Callable[[], None], stopping: threading.Event) -> ASGIApp:
    """uvicorn has installed its signal handlers by now; the application listens in on them."""
    handlers = {stop: signal.getsignal(stop) for stop in STOP_SIGNALS}

    def stop_waiting(number: int, frame: Any) -> None:
        stopping.set()
        handlers[signal.Signals(number)](number, frame)  # type: ignore[misc, operator]

    for stop in STOP_SIGNALS:
        signal.signal(stop, stop_waiting)
    if stopping.is_set():
        # The signal came before uvicorn was listening for it.
        signal.raise_signal(signal.SIGTERM)
    app = create_app(settings, wake_worker)
    app.state.stopping = stopping
    tune_for_serving()
    return Observer(app)


def _supervise(config: uvicorn.Config, listener: socket.socket, stopping: threading.Event) -> None:
    class Supervisor(Multiprocess):
        def terminate_all(self) -> None:
            # Otherwise new connections would wait, unanswered, for the whole drain.
            listener.close()
            super().terminate_all()

    supervisor = Supervisor(config, [listener])
    supervisor.should_exit = stopping
    with metrics.shared_between_processes():
        supervisor.run()
    if any(each.exitcode == uvicorn.config.STARTUP_FAILURE for each in supervisor.processes):
        raise SystemExit(1)


def _listen(host: str, port: int) -> socket.socket:
    """Done first, so that a server that can't have its port takes no jobs."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise UnavailableError("address_unusable", host=host, port=port, reason=reason) from None


def _preload(*modules: str) -> None:
    # Each child imports the `scorecast` script again, and so the command line behind it.
    child_process.preload(["app.cli.main", *modules])


def _prepare_database(settings: Settings, *, make_key: bool) -> None:
    """In a copy of this process, which has no threads yet: Alembic would keep 8 MB for good."""
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork, initializer=child_process.exit_with_parent) as copy:
        copy.submit(_migrate, settings, make_key).result()


def _migrate(settings: Settings, make_key: bool) -> None:
    from app.infra.database.schema import migrate

    try:
        database = Database(settings)
        migrate(database)
        if make_key:
            with database.write() as db:
                ensure_admin_key(db, settings)
    except OSError as error:
        raise UnavailableError(
            "storage_unusable", path=error.filename or settings.data_dir, reason=error.strerror
        ) from None
    database.close()


@contextmanager
def _until_exit(
    settings: Settings, stopping: threading.Event, *, with_worker: bool
) -> Iterator[Callable[[], None]]:
    """Run the body, beside a worker if asked, then drain it and end the process.

    It gives the function that wakes the worker.
    """
    for stop in STOP_SIGNALS:
        signal.signal(stop, lambda *_: stopping.set())
    status = 1
    try:
        with ExitStack() as on_exit:
            worker = Worker(settings, stopping) if with_worker else None
            if worker:
                worker.start()
                on_exit.callback(worker.stop)
                on_exit.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
            yield worker.wake if worker else lambda: None
        status = 0
    except ScorecastError as error:
        logger.error("%s", error.detail, exc_info=error)
    except Exception:
        logger.exception("The service failed")
    finally:
        child_process.remove_server_socket()
        # Python would wait for the threads of calls and jobs that were left behind.
        os._exit(status)
