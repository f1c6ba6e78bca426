import pytest

from tests.cli.running import Shell


@pytest.fixture
def shell(api, tmp_path):
    return Shell(api, tmp_path)
