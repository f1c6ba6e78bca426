import pytest

from tests.oneroster.school import three_cohorts
from tests.oneroster.sis import FakeSis


@pytest.fixture
def school():
    return three_cohorts()


@pytest.fixture
def sis(school):
    with FakeSis(school) as sis:
        yield sis
