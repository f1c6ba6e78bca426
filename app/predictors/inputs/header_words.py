"""Headers as plain words, for the checks that go by vocabulary."""

import re

from app.tables.columns import match_key

_BRACKETS = re.compile(r"\[.*?\]")
_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def words_of(header: str) -> str:
    """`courseTotal_pct` gives "course total pct". Blackboard's "[Total Pts: 10]" is dropped."""
    return match_key(_BREAKS.sub(" ", _BRACKETS.sub(" ", header)))
