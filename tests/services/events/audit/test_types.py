import re
from pathlib import Path

ROOT = Path(__file__).parents[4]


def test_the_manual_lists_each_type_of_entry():
    manual = (ROOT / "docs" / "access.md").read_text().partition("| Family | Types |")[2]
    rows = re.findall(r"^\| `(\w+)` \|(.*)", manual.partition("\n\n")[0], re.MULTILINE)
    listed = {
        f"{family}.{name}" for family, names in rows for name in re.findall(r"`(\w+)`", names)
    }
    source = "".join(path.read_text() for path in (ROOT / "app").rglob("*.py"))
    recorded = set(re.findall(r'\(\s*db,(?:\s*\w+,)?\s*"([a-z]+\.[a-z_]+)"', source))

    assert {"dataset.read", "webhook.created"} <= recorded <= listed
