import re
from pathlib import Path

from app.infra.settings import Settings


def test_the_manual_gives_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    documented = dict(re.findall(r"^\| `SCORECAST_(\w+)` \| (.*?) \|", page, re.MULTILINE))

    for name, field in Settings.model_fields.items():
        assert name.upper() in documented
        if type(field.default) in (int, float):
            assert float(documented[name.upper()]) == field.default
