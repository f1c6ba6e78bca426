import pytest

from tests.deployment import Deployment
from tests.oneroster.school import three_cohorts
from tests.oneroster.sis import FakeSis


@pytest.fixture
def school():
    return three_cohorts()


@pytest.fixture
def sis(school):
    with FakeSis(school) as sis:
        yield sis


@pytest.fixture
def admin(request, backend, shared_servers, tmp_path_factory):
    """Like `api`, but its server may call loopback."""
    if (key := f"{backend}-oneroster") not in shared_servers:
        url = request.getfixturevalue("postgres").new_database() if backend == "postgres" else None
        folder = tmp_path_factory.mktemp(backend)
        shared_servers[key] = Deployment(folder, url, outbound_hosts="127.0.0.1").serve()
    return shared_servers[key]
