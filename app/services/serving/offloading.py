"""Where a call's work runs: on the event loop if that is quick, or else in a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Protocol

from fastapi import Response

# In multiply-adds, a millisecond or two of work. Below that, the hop to a thread costs more.
QUICK_COST = 20_000_000


class Call(Protocol):
    """A request that has been decoded and checked."""

    cost: int

    def answer(self) -> Response: ...


class Offloader:
    """Each kind of call has its own threads, so that slow ones don't hold up another kind."""

    def __init__(self, name: str, *, cost_per_byte: int) -> None:
        self._cost_per_byte = cost_per_byte
        # They share the interpreter's lock with the event loop, so more would only slow it.
        self._threads = ThreadPoolExecutor(2, thread_name_prefix=name)

    async def answer(self, read: Callable[[], Call], size: int) -> Response:
        """Read and answer a call whose body has `size` bytes.

        A large body waits for its thread as bytes: decoded, it takes ten times the memory.
        """
        if size * self._cost_per_byte > QUICK_COST:
            return await self._in_thread(lambda: read().answer())
        call = read()
        return await self._in_thread(call.answer) if call.cost > QUICK_COST else call.answer()

    def _in_thread(self, work: Callable[[], Response]) -> asyncio.Future[Response]:
        return asyncio.wrap_future(self._threads.submit(copy_context().run, work))


PREDICTIONS = Offloader("predictions", cost_per_byte=76)
FORECASTS = Offloader("forecasts", cost_per_byte=1200)
# Building and writing the answer for one row, and fitting one point of a series for one epoch.
ROW_COST = 6_000
POINT_COST = 300_000
