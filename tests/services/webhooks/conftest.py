"""Every webhook here points at a receiver of the test's own, on 127.0.0.1."""

from contextlib import ExitStack

import pytest

from tests.deployment import ok
from tests.receiver import Receiver
from tests.services.webhooks.hooks import Hook


@pytest.fixture
def api(admin):
    yield admin
    for webhook in ok(admin.get("/v1/webhooks"))["items"]:
        ok(admin.delete(f"/v1/webhooks/{webhook['id']}"), 204)


@pytest.fixture
def hook():
    """Makes a webhook and its receiver."""
    with ExitStack() as receivers:

        def make(api, answer=lambda call: 204, **fields):
            return Hook(api, receivers.enter_context(Receiver(answer)), **fields)

        yield make
