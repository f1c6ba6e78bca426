"""Where a call's work runs: on the event loop if that is quick, or else in a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Protocol

from fastapi import Response

# Each is a millisecond or two of work. Below that, the hop to a thread is the larger cost.
QUICK_BYTES = 256 * 1024
QUICK_COST = 20_000_000
# Building and writing one row's answer, in the multiply-adds of `Predictor.cost`.
ANSWER_COST = 6_000

# They share the interpreter's lock with the event loop, so more would only take turns from it.
_threads = ThreadPoolExecutor(2, thread_name_prefix="predictions")


class Call(Protocol):
    """A request that has been decoded and checked."""

    rows: int
    cost_per_row: int

    def answer(self) -> Response: ...


async def answer(read: Callable[[], Call], size: int) -> Response:
    """Read and answer a call whose body has `size` bytes.

    A large body waits for its thread as bytes: decoded, it takes ten times the memory.
    """
    if size > QUICK_BYTES:
        return await asyncio.wrap_future(
            _threads.submit(copy_context().run, lambda: read().answer())
        )
    call = read()
    if call.rows * (call.cost_per_row + ANSWER_COST) > QUICK_COST:
        return await asyncio.wrap_future(_threads.submit(copy_context().run, call.answer))
    return call.answer()
