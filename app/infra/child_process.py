"""Runs risky work in a child process with a time limit and a memory cap.

A hostile workbook or a runaway fit then ends one child, not the service. Children are forked
from a server that has the heavy libraries loaded already, so one starts in milliseconds.
"""

import gc
import logging
import multiprocessing
import os
import re
import resource
import shutil
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import forkserver, reduction, resource_tracker, util
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, Self, TypeVar, cast

from app.infra.abandonment import stop_if_abandoned
from app.infra.errors import InvalidInputError, ScorecastError
from app.infra.messages.message import Message
from app.infra.messages.wording import Audience, audience, word
from app.infra.settings import MEGABYTE, Settings
from app.infra.traces import TracedError, trace_of

CONTEXT = multiprocessing.get_context("forkserver")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
NICENESS = 10
WATCH_SECONDS = 0.2
ATTEMPTS = 3
# Refused a thread's stack or a buffer, polars and BLAS try again for ever. So the system's limit
# is this far above the cap, and a child that is stuck at it is seen to be past the cap.
HEADROOM_MB = 160
# The second is what multiprocessing reports when the fork server died before it could tell.
KILLED_FROM_OUTSIDE = (-signal.SIGKILL, 255)

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Limits:
    """An error says what was being done, and names the settings that apply."""

    activity: Message
    setting: str
    seconds: float
    memory_mb: int

    @classmethod
    def of_job(cls, activity: Message, settings: Settings) -> Self:
        return cls(activity, "JOB", settings.job_seconds, settings.job_memory_mb)


class SharedFile:
    """An open file that arrives in the child as a path, though it has no name on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor = file.fileno()
        file.flush()

    def __reduce__(self) -> tuple[Any, ...]:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        return _path_of, (reduction.DupFd(self._descriptor),)


def _path_of(descriptor: Any) -> Path:
    return Path(f"/dev/fd/{descriptor.detach()}")


def preload(modules: Sequence[str]) -> None:
    """Start the server that children are forked from. It imports `modules` in the background."""
    # Otherwise a folder named `app` in the working directory would be imported in our place.
    os.environ["PYTHONSAFEPATH"] = "1"
    CONTEXT.set_forkserver_preload(list(modules))
    # The server inherits the mask, so it outlasts a drain. Starting the tracker would clear it.
    resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def remove_server_socket() -> None:
    """For a process that is about to end without running its exit handlers."""
    shutil.rmtree(util.get_temp_dir(), ignore_errors=True)


def run(
    limits: Limits,
    function: Callable[..., Result],
    *arguments: object,
    watch: Callable[[], None] = lambda: None,
) -> Result:
    """`function(*arguments)` in a child, which is started again if it is killed from outside.

    `watch` is called five times a second, and ends the child by raising. A `ScorecastError`
    arrives whole; any other exception arrives as a `TracedError`.
    """
    for _ in range(ATTEMPTS):
        stop_if_abandoned()
        if (answer := _attempt(limits, function, arguments, watch)) is not None:
            result, error = answer
            if error is not None:
                raise error
            return cast(Result, result)
        logger.warning("%s was interrupted, as its process was killed", word(limits.activity))
    raise InvalidInputError("process_died.killed", activity=limits.activity, count=ATTEMPTS)


def exit_with_parent(clean_up: Callable[[], None] = lambda: None) -> None:
    """End this process as soon as the one that started it is gone, however it went."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            clean_up()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _attempt(
    limits: Limits,
    function: Callable[..., object],
    arguments: tuple[object, ...],
    watch: Callable[[], None],
) -> tuple[object, Exception | None] | None:
    """The child's result and error, or None if it was killed."""
    reader, writer = CONTEXT.Pipe(duplex=False)
    child = CONTEXT.Process(
        target=_answer, args=(writer, limits, audience.get(), function, arguments)
    )
    with reader:
        try:
            with writer:
                child.start()
        except (ConnectionError, EOFError):
            # The fork server or the new child was killed. The next start replaces the server.
            time.sleep(WATCH_SECONDS)
            return None
        deadline = time.monotonic() + limits.seconds
        try:
            while not reader.poll(WATCH_SECONDS):
                if time.monotonic() > deadline:
                    raise InvalidInputError("time_limit", **vars(limits))
                if _memory_mb(child.pid) > limits.memory_mb:
                    raise InvalidInputError("memory_limit", **vars(limits))
                stop_if_abandoned()
                watch()
        except BaseException:
            # Not `child.kill()`, which takes a child for dead once the fork server is.
            if not reader.poll():
                with suppress(ProcessLookupError):
                    os.kill(cast(int, child.pid), signal.SIGKILL)
            raise
        with suppress(EOFError, OSError):
            return cast(tuple[object, Exception | None], reader.recv())
    child.join()
    if child.exitcode in KILLED_FROM_OUTSIDE:
        return None
    # Native libraries abort when an allocation fails.
    raise InvalidInputError("process_died.crashed", **vars(limits))


def _memory_mb(pid: int | None) -> float:
    """What RLIMIT_DATA counts. Only Linux tells."""
    with suppress(OSError):
        if found := re.search(rb"VmData:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes()):
            return int(found[1]) / 1024
    return 0


def _answer(
    writer: Connection,
    limits: Limits,
    reader: Audience,
    function: Callable[..., object],
    arguments: tuple[object, ...],
) -> None:
    failure: Exception
    audience.set(reader)
    # One search of the preloaded modules would copy all their pages, and take 0.2 s.
    gc.freeze()
    try:
        _confine(limits.memory_mb + HEADROOM_MB)
        writer.send((function(*arguments), None))
        os._exit(0)
    except MemoryError:
        failure = InvalidInputError("memory_limit", **vars(limits))
    except ScorecastError as error:
        failure = error
    except BaseException as error:
        # Not only Exception: a panic in polars is none.
        failure = TracedError(*trace_of(error))
    writer.send((None, failure))
    os._exit(0)


def _confine(memory_mb: int) -> None:
    # A signal to the whole service should drain its jobs, not kill them.
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    exit_with_parent()
    os.nice(NICENESS)
    # Short of memory, Linux should kill this process, not the one that answers calls.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # A library's warning or panic may quote a cell.
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    # A core dump would put students' data on the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # RLIMIT_AS would count address space that polars and BLAS reserve but never use.
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    cap = memory_mb * MEGABYTE
    cap = cap if ceiling == resource.RLIM_INFINITY else min(cap, ceiling)
    # macOS refuses any such limit. There the time limit is the only one.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
