import pytest

from tests.services.serving.samples import MARKS


@pytest.fixture
def backend():
    """Predictions read the database only to load a model, which tests/registry covers on both."""
    return "sqlite"


@pytest.fixture(scope="session")
def trained():
    return {}


@pytest.fixture
def models(api, trained):
    """Names of models that no test changes."""
    if not trained:
        students = api.upload()
        trained["mixed"] = api.train(students)["model"]
        trained["numbers"] = api.train(students, features=MARKS, id_column="student_id")["model"]
        trained["classes"] = api.train(students, pass_mark=60, id_column="student_id")["model"]
    return trained


@pytest.fixture
def model(models):
    return models["mixed"]
