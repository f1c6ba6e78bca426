import pytest

from tests.deployment import ok, problem, sqlite_only


def test_the_files_need_no_key_and_may_load_nothing_from_elsewhere(api):
    anonymous = api.with_key(None)

    page, script = anonymous.get("/"), anonymous.get("/console/main.js")

    assert page.headers["content-type"].startswith("text/html")
    assert "javascript" in script.headers["content-type"]
    policy = page.headers["content-security-policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "blob:", "'script'"}
    unchanged = anonymous.get("/console/main.js", headers={"If-None-Match": script.headers["etag"]})
    assert unchanged.status_code == 304


@pytest.mark.parametrize("path", ["absent.js", "views", "..%2Froutes.py", "%00", "x" * 300])
def test_nothing_else_is_served(api, path):
    problem(api.get(f"/console/{path}"), 404)


@sqlite_only
def test_the_console_is_told_of_every_algorithm_by_a_name_for_people(api):
    offered = ok(api.with_key(None).get("/console/terms.json"))["algorithms"]
    schema = ok(api.get("/openapi.json"))["components"]["schemas"]["TrainingRequest"]
    names = offered["rows"] | offered["forecast"]

    assert list(names) == schema["properties"]["algorithm"]["enum"]
    assert all(label != name for name, label in names.items())
