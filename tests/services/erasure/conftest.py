import pytest


@pytest.fixture
def api(admin):
    """An erasure looks at every dataset, so it keeps off the server that most tests fill."""
    return admin
