import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from starlette.requests import ClientDisconnect

from app.infra.abandonment import stop_if_abandoned
from app.infra.database.scope import Scope, current_scope
from app.infra.errors import UnavailableError
from app.infra.web import lines
from app.infra.web.lines import Line


def run(coroutine):
    """In a thread, since a browser test may have left this one an event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, coroutine).result()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


@pytest.mark.parametrize("seed", range(5))
def test_no_owner_has_more_than_its_places_and_no_place_is_idle_or_lost(seed):
    async def scenario():
        rng, line, calls, inside = np.random.default_rng(seed), Line("test", 2), {}, []

        async def call(owner):
            current_scope.set(Scope("school", owner))
            async with line.turn():
                inside.append(owner)
                try:
                    await asyncio.Future()
                finally:
                    inside.remove(owner)

        for _ in range(200):
            if calls and rng.random() < 0.45:
                calls.pop(ended := list(calls)[rng.integers(len(calls))])
                ended.cancel()
            else:
                owner = rng.choice([*"aaaabc"])
                calls[asyncio.create_task(call(owner))] = owner
            await settle()
            wanted = sum(min(2, list(calls.values()).count(owner)) for owner in "abc")
            assert len(inside) == min(3, wanted) and all(inside.count(o) <= 2 for o in "abc")

    run(scenario())


def test_work_stops_or_never_starts_once_its_caller_has_gone(monkeypatch):
    monkeypatch.setattr(lines, "MAX_WAITING", 1)
    started, is_running = [], threading.Event()

    def work():
        started.append(True)
        is_running.set()
        while True:
            stop_if_abandoned()
            time.sleep(0.001)

    async def scenario():
        current_scope.set(Scope("school", "ann"))
        line, gone = Line("test", 1), asyncio.Event()

        async def receive():
            await gone.wait()
            return {"type": "http.disconnect"}

        request = SimpleNamespace(receive=receive)
        calls = [asyncio.create_task(line.run(request, work)) for _ in range(3)]
        await asyncio.to_thread(is_running.wait)
        await settle()
        gone.set()
        return [type(each) for each in await asyncio.gather(*calls, return_exceptions=True)]

    assert run(scenario()) == [ClientDisconnect, ClientDisconnect, UnavailableError]
    assert started == [True]
