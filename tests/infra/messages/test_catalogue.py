"""The source and the catalogue agree, so no message can fail when it is worded."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

from app.infra.messages.wording import CATALOGUE, ENGLISH, entries

SOURCES = [ast.parse(path.read_text()) for path in CATALOGUE.parents[2].rglob("*.py")]
NODES = [node for source in SOURCES for node in ast.walk(source)]
KNOWN = entries(ENGLISH)
OUR_ERRORS = {n.name for n in NODES if isinstance(n, ast.ClassDef) and n.name.endswith("Error")}
MAKERS = OUR_ERRORS - {"TracedError"} | {"Message", "phrase"}


def facts_of(entry):
    templates = [entry(count) for count in (1, 2, 5)]
    return {name for each in templates for _, name, _, _ in Formatter().parse(each) if name}


def ids_in(expression):
    if isinstance(expression, ast.IfExp):
        return ids_in(expression.body) + ids_in(expression.orelse)
    return [expression.value] if isinstance(expression, ast.Constant) else []


def test_each_message_is_in_the_catalogue_and_is_given_its_facts():
    calls = [n for n in NODES if isinstance(n, ast.Call) and ast.unparse(n.func) in MAKERS]
    sites = [(id, call) for call in calls if call.args for id in ids_in(call.args[0])]
    assert len(sites) > 400

    assert [id for id, _ in sites if id not in KNOWN] == []
    given = [(id, {keyword.arg for keyword in call.keywords}) for id, call in sites]
    assert [id for id, names in given if None not in names and facts_of(KNOWN[id]) - names] == []


def test_each_entry_is_used():
    texts = {n.value for n in NODES if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    texts |= {n.arg for n in NODES if isinstance(n, ast.keyword)}
    texts |= {spec for each in KNOWN.values() for _, _, spec, _ in Formatter().parse(each(1))}
    # An f-string such as f"metric.{name}" stands for a family of ids.
    families = [
        "".join(re.escape(v.value) if isinstance(v, ast.Constant) else r"[\w-]+" for v in n.values)
        for n in NODES
        if isinstance(n, ast.JoinedStr)
        and re.fullmatch(r"f.(\w+\.{.*}|{.*}\.\w+).", ast.unparse(n))
    ]
    in_family = re.compile("|".join([*families, r"(any|algorithm)\.\w+"])).fullmatch

    assert [id for id in KNOWN if id not in texts and not in_family(id)] == []


@pytest.mark.parametrize("language", sorted(path.stem for path in Path(CATALOGUE).glob("*.po")))
def test_a_language_uses_only_facts_and_nouns_that_exist(language):
    for id, entry in entries(language).items():
        assert facts_of(entry) <= facts_of(KNOWN[id]), id
        specs = {spec for _, _, spec, _ in Formatter().parse(entry(1)) if spec}
        assert {spec for spec in specs if re.match(r"[a-z]+\.", spec)} <= KNOWN.keys(), id
