"""Waiting lines for work that takes a thread. No owner can keep the others out of one."""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import copy_context
from typing import TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from app.infra.abandonment import abandoned
from app.infra.database.scope import current_scope
from app.infra.errors import UnavailableError

# For each owner. A call that waits holds its connection, and little else.
MAX_WAITING = 256

Result = TypeVar("Result")


def current_owner() -> Hashable:
    scope = current_scope.get()
    return scope.workspace, scope.owner


class Line:
    """An owner has up to `places` at once, and one more is kept for whoever comes next.

    A free place goes to the owner who has the fewest. Used from the event loop only.
    """

    def __init__(self, name: str, places: int) -> None:
        self._places = places
        self._threads = ThreadPoolExecutor(places + 1, thread_name_prefix=name)
        self._served: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """`work()` in a thread, once the request's body has been read.

        If the caller hangs up it is not started, or else ends at its next `stop_if_abandoned`.
        """
        flag, context = threading.Event(), copy_context()
        context.run(abandoned.set, flag)
        has_started = False

        async def in_turn() -> Result:
            nonlocal has_started
            async with self.turn():
                has_started = True
                return await asyncio.wrap_future(self._threads.submit(context.run, work))

        working, gone = (
            asyncio.create_task(in_turn()),
            asyncio.create_task(hang_up(request.receive)),
        )
        try:
            await asyncio.wait((working, gone), return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            flag.set()
            gone.cancel()
            if not working.done():
                if not has_started:
                    working.cancel()
                # The caller's files and its share of memory are in use until the work has stopped.
                await asyncio.gather(working, return_exceptions=True)
            # A failure refers to this frame. As a cycle, its decoded body would outlive the call.
            del working

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        owner = current_owner()
        waiting = self._waiting.setdefault(owner, deque())
        if len(waiting) >= MAX_WAITING:
            raise UnavailableError("server_busy.calls", count=len(waiting))
        waiting.append(called := asyncio.get_running_loop().create_future())
        self._call_next()
        try:
            # Shielded, so that `called` is done only if a place was given.
            await asyncio.shield(called)
            yield
        finally:
            if called.done():
                self._served -= Counter([owner])
            else:
                waiting.remove(called)
            self._call_next()

    def _call_next(self) -> None:
        self._waiting = {owner: calls for owner, calls in self._waiting.items() if calls}
        while self._waiting and self._served.total() <= self._places:
            owner = min(self._waiting, key=self._served.__getitem__)
            if self._served[owner] >= self._places:
                return
            self._served[owner] += 1
            calls = self._waiting.pop(owner)
            calls.popleft().set_result(None)
            if calls:
                # To the back, so that owners with equal shares take turns.
                self._waiting[owner] = calls


async def hang_up(receive: Receive) -> None:
    """Returns when the caller has gone."""
    while (await receive())["type"] != "http.disconnect":
        pass
