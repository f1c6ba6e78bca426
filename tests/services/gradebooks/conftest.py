import pytest

from tests.services.gradebooks.school import three_cohorts
from tests.services.gradebooks.sis import FakeSis


@pytest.fixture
def school():
    return three_cohorts()


@pytest.fixture
def sis(school):
    with FakeSis(school) as sis:
        yield sis
