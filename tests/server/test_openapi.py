import re

import jsonschema_rs
import pytest

from app.server.example_answers import EXAMPLE_ANSWERS, EXAMPLE_FAULT
from tests.deployment import ok, sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def document(api):
    return ok(api.with_key(None).get("/openapi.json"))


def operations(document):
    return [operation for path in document["paths"].values() for operation in path.values()]


def test_every_call_is_described_and_every_json_body_has_an_example(document):
    for operation in operations(document):
        assert operation["summary"] and operation["description"]
        assert re.fullmatch("[a-z0-9_]+", operation["operationId"])
        body = operation.get("requestBody", {}).get("content", {}).get("application/json")
        if body:
            name = body["schema"]["$ref"].rpartition("/")[2]
            assert document["components"]["schemas"][name]["examples"], name


def test_every_reference_resolves_and_reads_well(document):
    names = set(re.findall(r"#/components/schemas/([^']+)'", str(document)))
    assert names == set(document["components"]["schemas"])
    assert [name for name in names if not re.fullmatch("[A-Z][A-Za-z0-9]+", name)] == []


def test_the_example_answers_fit_their_schemas(document):
    for name, example in [*EXAMPLE_ANSWERS.items(), ("Problem", EXAMPLE_FAULT)]:
        schema = {"$ref": f"#/components/schemas/{name}", "components": document["components"]}
        jsonschema_rs.validate(schema, example)
