"""Walks the application's own routes, so a new one is covered, against a separate table."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from app.infra.settings import Settings
from app.server.application import create_app
from tests.deployment import ok, sqlite_only, unique
from tests.receiver import Receiver
from tests.server.seeds import run_jobs, working_calls

NESTED = ["predict", "score", "train", "admin"]
ROLES = [*NESTED, "monitor"]
# The least role for "METHOD path"; None needs no key. The first line that matches decides.
EXPECTED = [
    (r"(GET|HEAD) /(healthz|readyz|openapi\.json|v2/health/\w+)", None),
    (r"(GET|HEAD) /(docs|docs/oauth2-redirect|static-offline-docs)", None),
    (r"(GET|HEAD) /(|console(/.+)?)", None),
    (r"GET /v1/keys/current", "predict"),
    (r"\w+ /v1/(keys|webhooks|audit|erasures|connections|workspaces)(/.+)?", "admin"),
    (r"GET /metrics", "monitor"),
    (r"GET /v1/models/.+/artifact", "admin"),
    (r"POST /v1/trainings", "train"),
    (r"\w+ /v1/(datasets|jobs)(/.+)?", "score"),
    (r"POST /v1/models/.+/batch-predictions", "score"),
    (r"GET /v1/(models|recipes)(/.+)?", "predict"),
    (r"POST /v1/(forecasts(/plot)?|series/from-text|models/\{\w+\}/(predict|forecast))", "predict"),
    (r"\w+ /v1/models/.+", "train"),
    (r"\w+ /v2(/.+)?", "predict"),
]


def least_role(method, path):
    for pattern, role in EXPECTED:
        if re.fullmatch(pattern, f"{method} {path}"):
            return role
    pytest.fail(f"Add {method} {path} to EXPECTED, with the role that it should need.")


def has_role(role, needed):
    if "monitor" in (role, needed):
        return role in (needed, "admin")
    return NESTED.index(role) >= NESTED.index(needed)


def expected_refusal(path, needed, role, is_limited):
    if needed is None:
        return None
    if role not in ROLES:
        return 401, role
    if not has_role(role, needed):
        return 403, "role_too_low"
    if is_limited and "/models/{" in path:
        return 403, "model_not_allowed"
    return None


def is_as_expected(response, refusal):
    if refusal is None:
        return response.status_code not in (401, 403) and not response.is_server_error
    status, code = refusal
    # The inference protocol's errors have no code.
    is_protocol = response.url.path.startswith("/v2")
    return response.status_code == status and (is_protocol or response.json()["code"] == code)


@pytest.fixture
def routes(tmp_path):
    app = create_app(Settings(data_dir=tmp_path))
    return [
        # A mounted folder has no methods of its own.
        (method, context.path)
        for context in iter_route_contexts(app.routes)
        for method in getattr(context.original_route, "methods", None) or ["GET"]
    ]


@sqlite_only
def test_every_route_lets_in_the_right_keys_and_no_others(api, routes):
    # Nothing has this name, so the calls that get in change nothing.
    name = unique()
    revoked = api.with_role("admin")
    ok(api.delete(f"/v1/keys/{ok(revoked.get('/v1/keys/current'))['id']}"), 204)
    # A client, its role or the code for its want of one, and whether `name` is closed to it.
    callers = [
        (api.with_key(None), "missing_key", False),
        (api.with_key("sc_unknown"), "invalid_key", False),
        (revoked, "invalid_key", False),
        *((api.with_role(role), role, False) for role in ROLES),
        *((api.with_role(role, models=[name]), role, False) for role in NESTED[:3]),
        *((api.with_role(role, models=["another"]), role, True) for role in NESTED[:3]),
    ]

    wrong = []
    for method, path in routes:
        needed, address = least_role(method, path), re.sub(r"\{.+?\}", name, path)
        for client, role, is_limited in callers:
            response = client.request(method, address)
            if not is_as_expected(response, expected_refusal(path, needed, role, is_limited)):
                wrong.append((method, path, role, is_limited, response.status_code))

    assert wrong == []
    published = ok(api.get("/openapi.json"))["paths"]
    calls = {(method.upper(), path) for path in published for method in published[path]}
    assert calls <= {(method, re.sub(r":\w+\}", "}", path)) for method, path in routes}


@sqlite_only
def test_no_route_reaches_another_workspace_or_another_owners_rows(admin):
    north, south = admin.in_workspace(), admin.in_workspace()
    ids = run_jobs(north)
    with Receiver() as receiver:
        calls = working_calls(north, ids, receiver.url)
        hooks = [hook["id"] for hook in ok(north.get("/v1/webhooks"))["items"]]
        try:
            assert trespasses(north, south, calls) == []
        finally:
            for hook in hooks:
                ok(north.delete(f"/v1/webhooks/{hook}"), 204)


def trespasses(north, south, calls):
    """Each call works for `north`, who owns everything. The others must get nothing of theirs."""

    def listed(*kinds):
        return {item["id"] for kind in kinds for item in ok(north.get(f"/v1/{kind}"))["items"]}

    owner, models = ok(north.get("/v1/keys/current"))["owner"], ["maths", "english", "new"]
    # A client, its role, and whether it is in the same workspace.
    outsiders = [
        (south, "admin", False),
        *((south.with_role(role, owner=owner), role, False) for role in NESTED[:3]),
        (north.with_role("score"), "score", True),
        (north.with_role("train", models=models), "train", True),
    ]
    rows, others, wrong = listed("datasets", "jobs"), listed("webhooks", "connections"), []
    for name, call in calls.items():
        needed, sent = least_role(call.method.upper(), call.template), f"{call.url} {call.json}"
        names_rows = any(id in sent for id in rows)
        is_theirs = names_rows or any(id in sent for id in others) or "/models/{" in call.template
        for client, role, is_colleague in outsiders:
            if needed is None or not has_role(role, needed):
                continue
            if names_rows or (is_theirs and not is_colleague):
                if (status := call.send(client).status_code) != 404:
                    wrong.append((name, role, is_colleague, status))
            elif call.method == "get" and not call.path:
                shown = call.send(client).text
                hidden = rows | others | (set() if is_colleague else {'"passing"'})
                wrong += [(name, role, is_colleague, id) for id in hidden if id in shown]
    return wrong
