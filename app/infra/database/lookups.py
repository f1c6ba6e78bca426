"""An in-process cache of small database look-ups that never outlives an announced change."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from app.infra.database import changes
from app.infra.database.connection import Database, Found

MAX_ENTRIES = 50_000


class LookupCache:
    """Used from the event loop only. A hit costs no SQL and no thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # Threads of its own, so that predictions never queue behind uploads or writers.
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="lookups")
        self._entries: dict[Hashable, Any] = {}
        self._count = -1
        self._checked_at = -changes.TRUST_SECONDS
        self._check: asyncio.Task[None] | None = None

    async def get(self, find: Callable[..., Found], *arguments: Hashable) -> Found:
        """`find(db, *arguments)`, remembered. A failure is not remembered.

        It runs in no scope, so it can reach a workspace only if that is among its arguments.
        """
        asked_at = time.monotonic()
        if asked_at - self._checked_at > changes.TRUST_SECONDS / 2:
            # Starting early means that under steady load no request waits for the check.
            self._start_check()
            while asked_at - self._checked_at > changes.TRUST_SECONDS:
                await asyncio.shield(self._start_check())
        # A change replaces the dictionary, so an answer read before it lands in the discarded one.
        entries, key = self._entries, (find, arguments)
        if key not in entries:
            found = await self._read(find, *arguments)
            if len(entries) >= MAX_ENTRIES:
                entries.clear()
            entries[key] = found
        return cast(Found, entries[key])

    def _start_check(self) -> asyncio.Task[None]:
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(self._check_counter())
            # Nobody waits for an early check; its failure comes again to those who must wait.
            self._check.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._check

    async def _check_counter(self) -> None:
        started_at = time.monotonic()
        count = await self._read(changes.count)
        if count != self._count:
            self._entries, self._count = {}, count
        self._checked_at = started_at

    async def _read(self, find: Callable[..., Found], *arguments: Hashable) -> Found:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self._database.fetch, find, *arguments)
