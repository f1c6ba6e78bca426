import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from app.infra.settings import Settings, misspelt_settings


def test_the_manual_gives_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    documented = dict(re.findall(r"^\| `SCORECAST_(\w+)` \| (.*?) \|", page, re.MULTILINE))

    for name, field in Settings.model_fields.items():
        assert name.upper() in documented
        if type(field.default) in (int, float):
            assert float(documented[name.upper()]) == field.default


@pytest.mark.parametrize(
    ("variable", "value", "meant"),
    [
        ("SCORECAST_DATABSE_URL", "x", "DATABASE_URL"),
        ("SCORCAST_DATABASE_URL", "x", "DATABASE_URL"),
        ("scorecast_datadir", "x", "DATA_DIR"),
        ("SCORECAST_DB", "postgresql://host/name", "DATABASE_URL"),
        ("SCORECAST_WORKER_JOB", "4", "WORKER_JOBS"),
        ("SCORECAST_DATA_PATH", "x", "DATA_DIR"),
        ("SCORECASTDATABASE_URL", "x", "DATABASE_URL"),
        ("SCORECAST_ADMIN_KEY_FILE", "x", "ADMIN_KEY"),
        ("FORECAST_DATA_DIR", "x", None),
        ("SCORECARD_DATABASE_URL", "sqlite:///x", None),
        ("SCORECAST_MODEL", "maths", None),
        ("SCORECAST_PORT", "tcp://10.0.0.1:80", None),
        ("SCORECAST_DATABASE_PORT", "tcp://10.0.0.1:5432", None),
        ("SCORECAST_WORKER_SERVICE_HOST", "10.0.0.1", None),
        ("SCORECAST_PORT_8000_TCP_ADDR", "10.0.0.1", None),
        ("SCORECAST_SERVICE_PORT_HTTP", "80", None),
        ("SCORECAST_KEY", "x", None),
        ("SCORECAST_VERSION", "1", None),
        ("DATABASE_URL", "postgresql://host/name", None),
    ],
)
def test_a_near_miss_of_a_setting_is_found_and_other_variables_pass(variable, value, meant):
    expected = [(variable, f"SCORECAST_{meant}")] if meant else []

    assert list(misspelt_settings({variable: value})) == expected


@pytest.mark.parametrize(
    "key", ["password", "password1234567", "123456789012345", "passwordpassword", "x" * 40]
)
def test_an_admin_key_that_is_easy_to_guess_is_refused(key):
    with pytest.raises(ValidationError, match="too easy"):
        Settings(admin_key=key)
