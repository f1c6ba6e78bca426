"""Every webhook here points at a receiver of the test's own, on 127.0.0.1."""

from contextlib import ExitStack

import pytest

from tests.deployment import Deployment, ok
from tests.receiver import Receiver
from tests.webhooks.hooks import SETTINGS, Hook


@pytest.fixture
def api(request, backend, shared_servers, tmp_path_factory):
    """A shared server that may call 127.0.0.1 and retries twice, soon."""
    if (name := f"{backend}-webhooks") not in shared_servers:
        url = request.getfixturevalue("postgres").new_database() if backend == "postgres" else None
        shared_servers[name] = Deployment(tmp_path_factory.mktemp(name), url, **SETTINGS).serve()
    api = shared_servers[name]
    yield api
    for webhook in ok(api.get("/v1/webhooks"))["items"]:
        ok(api.delete(f"/v1/webhooks/{webhook['id']}"), 204)


@pytest.fixture
def hook():
    """Makes a webhook and its receiver."""
    with ExitStack() as receivers:

        def make(api, answer=lambda call: 204, **fields):
            return Hook(api, receivers.enter_context(Receiver(answer)), **fields)

        yield make
