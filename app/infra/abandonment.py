"""Lets work in a thread find out that nobody is waiting for it any more."""

import threading
from contextvars import ContextVar

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class AbandonedError(Exception):
    """The caller has gone, or the service is stopping."""


def stop_if_abandoned() -> None:
    if (flag := abandoned.get()) is not None and flag.is_set():
        raise AbandonedError
