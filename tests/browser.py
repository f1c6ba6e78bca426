"""Chromium, for the tests that use the service as a person does."""

import asyncio
import re
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

ELSEWHERE = re.compile(r"^(?!http://127\.0\.0\.1:)")


class Browser:
    """One Chromium for many tests, each of which gets a page with storage of its own."""

    def __init__(self, executable):
        self._playwright = sync_playwright().start()
        self._loop = asyncio.get_running_loop()
        with self._driving():
            self._chromium = self._playwright.chromium.launch(executable_path=executable)

    @contextmanager
    def _driving(self):
        """Playwright leaves its loop marked as running, which would stop other tests' loops."""
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    @contextmanager
    def open_page(self):
        """A page that fails its test if it throws or asks for anything beyond this machine."""
        faults = []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        with self._driving(), self._chromium.new_context() as context:
            page = context.new_page()
            page.set_viewport_size({"width": 1280, "height": 900})
            page.set_default_timeout(60_000)
            page.route(ELSEWHERE, refuse)
            page.on("pageerror", lambda error: faults.append(str(error)))
            yield page
        assert faults == []

    def close(self):
        with self._driving():
            self._chromium.close()
            self._playwright.stop()
