"""Runs risky work in a child process with a time limit and a memory cap.

A hostile workbook or a runaway fit then ends one child, not the service. Children are forked
from a server that has the heavy libraries loaded already, so one starts in milliseconds.
"""

import multiprocessing
import os
import resource
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from multiprocessing import forkserver, reduction
from pathlib import Path
from typing import IO, Any, TypeVar

from pebble import ProcessExpired, concurrent

from app.errors import InvalidInputError, ScorecastError
from app.settings import MEGABYTE
from app.traces import TracedError, trace_of

CONTEXT = multiprocessing.get_context("forkserver")
NICENESS = 10

Result = TypeVar("Result")


@dataclass(frozen=True)
class Limits:
    """`activity` and `setting` word the error: what was being done, and which settings apply."""

    activity: str
    setting: str
    seconds: float
    memory_mb: int

    def exceeded(self, cause: BaseException) -> ScorecastError:
        if isinstance(cause, TimeoutError):
            return InvalidInputError(
                "time_limit",
                f"{self.activity} took longer than {self.seconds:g} seconds. Use less data, or "
                f"raise SCORECAST_{self.setting}_SECONDS.",
            )
        memory = f"{self.memory_mb} MB of memory"
        advice = f"Use less data, or raise SCORECAST_{self.setting}_MEMORY_MB."
        if isinstance(cause, MemoryError):
            return InvalidInputError(
                "memory_limit", f"{self.activity} needed more than {memory}. {advice}"
            )
        # Native libraries abort when an allocation fails, so this is often the cap as well.
        return InvalidInputError(
            "process_died",
            f"{self.activity} stopped because its process died: it was killed, or it needed more "
            f"than {memory}. {advice}",
        )


class SharedFile:
    """An open file that arrives in the child as a path, though it has no name on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor = file.fileno()
        file.flush()
        file.seek(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return _path_of, (reduction.DupFd(self._descriptor),)


def _path_of(descriptor: Any) -> Path:
    return Path(f"/dev/fd/{descriptor.detach()}")


def preload(modules: Sequence[str]) -> None:
    """Start the server that children are forked from. It imports `modules` in the background."""
    # Otherwise a folder named `app` in the working directory would be imported in our place.
    os.environ["PYTHONSAFEPATH"] = "1"
    CONTEXT.set_forkserver_preload(list(modules))
    forkserver.ensure_running()


def start(limits: Limits, function: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Cancelling the future kills the child. Read it with `outcome`."""
    # pebble's types call this `mp_context`, but its code reads `context`, and only in this form.
    in_child = concurrent.process(context=CONTEXT, timeout=limits.seconds)  # type: ignore[call-overload]
    child: Future[Result] = in_child(_run_confined)(limits.memory_mb, function, arguments)
    return child


def outcome(limits: Limits, child: Future[Result]) -> Result:
    try:
        return child.result()
    except (TimeoutError, MemoryError, ProcessExpired) as cause:
        raise limits.exceeded(cause) from None


def run(limits: Limits, function: Callable[..., Result], *arguments: object) -> Result:
    return outcome(limits, start(limits, function, *arguments))


def _run_confined(
    memory_mb: int, function: Callable[..., Result], arguments: tuple[object, ...]
) -> Result:
    # A Python handler would not run until a long native call returns.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A signal to the service's whole group should drain its jobs, not kill them.
    os.setpgid(0, 0)
    os.nice(NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # RLIMIT_AS would count address space that polars and BLAS reserve but never use.
    resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * MEGABYTE, memory_mb * MEGABYTE))
    # A core dump would put students' data on the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A library's warning or panic may quote a cell.
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        return function(*arguments)
    except (ScorecastError, MemoryError):
        raise
    except BaseException as error:
        # Not only Exception: a panic in polars is none, and would pass every handler.
        raise TracedError(*trace_of(error)) from None


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
