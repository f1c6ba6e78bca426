import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request):
    """These tests train versions too, so they run on both databases."""
    return request.param
