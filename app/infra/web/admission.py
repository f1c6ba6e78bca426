"""Bounds the bodies that are held at once, and how long one may take to arrive."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message as Event

from app.infra.messages.wording import phrase
from app.infra.settings import MEGABYTE
from app.infra.web.lines import current_owner

# A transfer has stalled when it has not moved this much within the time allowed.
PROGRESS_BYTES = 16 * 1024
# An owner may hold this many bodies of the largest size, and all owners together twice as many.
LARGEST_AT_ONCE = 4


Take = Callable[[int], None]


class Allowance:
    """Bytes of memory or of temporary files. Used from the event loop only."""

    def __init__(self, largest_mb: int) -> None:
        self._share = LARGEST_AT_ONCE * largest_mb * MEGABYTE
        self._held: Counter[Hashable] = Counter()

    @contextmanager
    def holding(self) -> Iterator[Take]:
        """Gives the function that takes more for the calling owner, or raises a 503."""
        owner, taken = current_owner(), 0

        def take(size: int) -> None:
            nonlocal taken
            own, total = self._held[owner] + size, self._held.total() + size
            # An owner's only call always gets in.
            if self._held[owner] > taken and (own > self._share or total > 2 * self._share):
                raise HTTPException(503, phrase("server_busy.bytes"))
            self._held[owner] += size
            taken += size

        try:
            yield take
        finally:
            self._held -= Counter({owner: taken})


class StallWatch:
    """Times out small bodies. A timer of its own for each would slow a small prediction."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: dict[asyncio.Task[Any] | None, float] = {}
        self._is_watching = False

    async def receive(self, request: Request) -> Event:
        self._since[task := asyncio.current_task()] = time.monotonic()
        if not self._is_watching:
            self._sweep()
        try:
            return await request.receive()
        except asyncio.CancelledError as error:
            if task is None or error.args != (self,):
                raise
            task.uncancel()
            raise _stalled(self._seconds) from None
        finally:
            del self._since[task]

    def _sweep(self) -> None:
        for task, since in self._since.items():
            if task is not None and time.monotonic() - since > self._seconds:
                task.cancel(self)
        self._is_watching = bool(self._since)
        if self._is_watching:
            asyncio.get_running_loop().call_later(self._seconds / 10, self._sweep)


def admitted(
    request: Request, declared: int | None, limit_mb: int, take: Take, stall_seconds: float
) -> Request:
    """Refuses a body that is too large or has no room, before reading any if its length is known.

    FastAPI's own limit answers in plain text, with neither a code nor the limit. Its reader turns
    any exception but an `HTTPException` into a 400.
    """
    loop = asyncio.get_running_loop()
    received = progress = 0
    deadline: float | None = loop.time() + stall_seconds

    def admit(size: int, total: int) -> None:
        if total > limit_mb * MEGABYTE:
            raise HTTPException(413, phrase("request_too_large.bytes", megabytes=limit_mb))
        take(size)

    async def receive() -> Event:
        nonlocal received, progress, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise _stalled(stall_seconds) from None
        received += (size := len(message.get("body", b"")))
        if declared is None and size:
            admit(size, received)
        if not message.get("more_body"):
            deadline = None
        elif received - progress >= PROGRESS_BYTES:
            progress, deadline = received, loop.time() + stall_seconds
        return message

    if declared:
        admit(declared, declared)
    return Request(request.scope, receive)


def _stalled(seconds: float) -> HTTPException:
    return HTTPException(408, phrase("request_timeout", seconds=seconds), {"Connection": "close"})
