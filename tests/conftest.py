"""API tests talk to real server processes, on SQLite and on Postgres."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

# The tests run in two processes already. This must come before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

from app.infra.database.scope import DEFAULT_WORKSPACE, Scope, within
from tests.browser import Browser
from tests.deployment import CALLS_LOOPBACK, Deployment
from tests.postgres import Cluster, find_binaries


def skip_without(program):
    """CI installs everything, so there a missing program is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed, so the tests that need it did not run")


@pytest.fixture(autouse=True)
def default_workspace():
    """For tests that look in a server's database themselves."""
    with within(Scope(DEFAULT_WORKSPACE, "tests")):
        yield


@pytest.fixture(scope="session")
def postgres():
    if not (binaries := find_binaries()):
        skip_without("Postgres")
    cluster = Cluster(binaries)
    yield cluster
    cluster.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request):
    """A test that doesn't depend on the database overrides this by `parametrize`."""
    return request.param


def _new_deployment(request, backend, folder):
    is_postgres = backend == "postgres"
    return Deployment(
        folder, request.getfixturevalue("postgres").new_database() if is_postgres else None
    )


@pytest.fixture
def deployment(request, backend, tmp_path):
    """An empty database, for a test that starts, stops or configures processes itself."""
    deployment = _new_deployment(request, backend, tmp_path)
    yield deployment
    deployment.close()


@pytest.fixture(scope="session")
def shared_servers():
    servers = {}
    yield servers
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda api: api.deployment.close(), servers.values()))


@pytest.fixture
def shared(request, backend, shared_servers, tmp_path_factory):
    """Gives an admin's client for the one server that has these arguments and settings."""

    woken = []

    def client(*arguments, **settings):
        if (key := (backend, *arguments, *settings.items())) not in shared_servers:
            deployment = _new_deployment(request, backend, tmp_path_factory.mktemp(backend))
            shared_servers[key] = deployment.serve(*arguments, **settings)
        woken.append(process := shared_servers[key].process)
        process.send_signal(signal.SIGCONT)
        return shared_servers[key]

    yield client
    # An idle server polls its queues, and all of them together would take half a core.
    for process in woken:
        process.send_signal(signal.SIGSTOP)


@pytest.fixture
def api(shared):
    """An admin's client for a server that all tests share, so they use names of their own."""
    return shared()


@pytest.fixture
def admin(shared):
    """Like `api`, but its server may call 127.0.0.1."""
    return shared(**CALLS_LOOPBACK)


@pytest.fixture
def students(api):
    """The id of a new dataset that holds the synthetic example."""
    return api.upload()


@pytest.fixture
def model(api, students):
    """The name of a new model with one `linear` version, which predicts `final`."""
    return api.train(students)["model"]


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_without("Chromium")
    browser = Browser(chromium)
    yield browser
    browser.close()


@pytest.fixture
def page(browser):
    with browser.open_page() as page:
        yield page
