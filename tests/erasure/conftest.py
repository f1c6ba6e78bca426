"""An erasure looks at every dataset, so these tests keep off the server that the others fill."""

import pytest

from tests.deployment import Deployment


@pytest.fixture
def serve(request, backend, shared_servers, tmp_path_factory):
    def client(*arguments):
        if (key := ("erasure", backend, *arguments)) not in shared_servers:
            is_postgres = backend == "postgres"
            url = request.getfixturevalue("postgres").new_database() if is_postgres else None
            deployment = Deployment(tmp_path_factory.mktemp("erasure"), url)
            shared_servers[key] = deployment.serve(*arguments)
        return shared_servers[key]

    return client


@pytest.fixture
def api(serve):
    return serve()
