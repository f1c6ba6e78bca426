"""Where a call's work runs: on the event loop if that is quick, or else in a thread."""

from collections.abc import Callable
from typing import Protocol

from fastapi import Request, Response

from app.infra.web.lines import Line

# In multiply-adds, a millisecond or two of work. Below that, the hop to a thread costs more.
QUICK_COST = 20_000_000
# About a quarter of a second.
SLOW_COST = 2_500_000_000
# The threads share the interpreter's lock with the event loop, so more would only slow it.
PLACES = 2


class Call(Protocol):
    """A request that has been decoded and checked."""

    cost: int

    def answer(self) -> Response: ...


class Offloader:
    """Each kind of call has lines of its own, so that slow ones don't hold up the others."""

    def __init__(self, name: str, *, cost_per_byte: int) -> None:
        self._cost_per_byte = cost_per_byte
        self._usual, self._slow = Line(name, PLACES), Line(f"slow {name}", 1)

    async def answer(self, request: Request, read: Callable[[], Call], size: int) -> Response:
        """Read and answer a call whose body has `size` bytes.

        A large body waits for its thread as bytes: decoded, it takes ten times the memory.
        """
        if size * self._cost_per_byte <= QUICK_COST:
            if (call := read()).cost <= QUICK_COST:
                return call.answer()
            line = self._slow if call.cost > SLOW_COST else self._usual
            return await line.run(request, call.answer)

        def unless_slow() -> Response | None:
            return call.answer() if (call := read()).cost <= SLOW_COST else None

        response = await self._usual.run(request, unless_slow)
        return response or await self._slow.run(request, lambda: read().answer())


PREDICTIONS = Offloader("predictions", cost_per_byte=76)
FORECASTS = Offloader("forecasts", cost_per_byte=1200)
# Building and writing the answer for one row, and fitting one point of a series for one epoch.
ROW_COST = 6_000
POINT_COST = 300_000
