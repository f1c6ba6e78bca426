import pytest

from tests.deployment import problem, sqlite_only

JSON = {"Content-Type": "application/json"}

pytestmark = sqlite_only


def test_unknown_addresses_and_methods(api):
    problem(api.get("/v1/nothing"), 404, "not_found")
    problem(api.patch("/v1/models"), 405, "method_not_allowed")


def test_an_unknown_field_or_parameter_is_named(api):
    body = {"name": "a", "role": "train", "colour": "red"}
    assert "colour" in problem(api.post("/v1/keys", json=body), 422, "invalid_request")
    assert "limt" in problem(api.get("/v1/models?limt=1"), 422, "invalid_request")
    assert "limit" in problem(api.get("/v1/models?limit=0"), 422, "invalid_request")


@pytest.mark.parametrize("path", ["/v1/trainings", "/v1/datasets/from-rows", "/v1/keys"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b'{"\\ud800": 1}',
        b"[" * 100_000,
        b'{"a":' + b"9" * 9000 + b"}",
    ],
    ids=["empty", "cut", "list", "binary", "surrogate", "deep", "huge"],
)
def test_a_malformed_body_is_the_callers_fault(api, path, body):
    response = api.post(path, content=body, headers=JSON)
    assert response.status_code in (400, 422)
    problem(response, response.status_code)


def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(api):
    megabyte = b" " * 2**20
    for content in (megabyte * 17, iter([megabyte] * 17)):
        response = api.post("/v1/forecasts", content=content, headers=JSON)
        assert "16 MB" in problem(response, 413, "request_too_large")
