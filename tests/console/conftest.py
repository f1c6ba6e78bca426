import pytest
from playwright.sync_api import expect

from tests.console.driving import Console

expect.set_options(timeout=60_000)


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def console(api, page):
    """The console at its sign-in page. Anything that its security policy blocks fails the test."""
    blocked = []
    page.on("console", lambda message: "Policy" in message.text and blocked.append(message.text))
    page.goto(str(api.base_url))
    yield Console(page)
    assert blocked == []
