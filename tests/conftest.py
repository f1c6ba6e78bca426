"""API tests talk to real server processes, on SQLite and on Postgres."""

import os
import shutil

# The tests run in two processes already. This must come before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

from tests.browser import open_page
from tests.deployment import Deployment
from tests.postgres import Cluster, find_binaries


def skip_without(program):
    """CI installs everything, so there a missing program is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed, so the tests that need it did not run")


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
    for api in servers.values():
        api.deployment.close()


@pytest.fixture
def api(request, backend, shared_servers, tmp_path_factory):
    """An admin's client for a server that all tests share, so they use names of their own."""
    if backend not in shared_servers:
        deployment = _new_deployment(request, backend, tmp_path_factory.mktemp(backend))
        shared_servers[backend] = deployment.serve()
    return shared_servers[backend]


@pytest.fixture
def students(api):
    """The id of a new dataset that holds the synthetic example."""
    return api.upload()


@pytest.fixture
def model(api, students):
    """The name of a new model with one `linear` version, which predicts `final`."""
    return api.train(students)["model"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_without("Chromium")
    with open_page(chromium) as page:
        yield page
