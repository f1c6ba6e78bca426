"""schemathesis over the whole OpenAPI document: no 5xx, and no answer off its schema.

For a deeper run, on both databases, set TEST_FUZZ_EXAMPLES to the calls for each operation.
"""

import os
import random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.deployment import ok
from tests.server.seeds import MODELS, seeded

DEEPER = os.environ.get("TEST_FUZZ_EXAMPLES")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def generated_cases(operation):
    """Requests that fit the document, and requests that don't."""
    cases = []
    modes = schemathesis.GenerationMode
    strategy = operation.as_strategy(modes.POSITIVE)
    if operation.body or operation.query:
        strategy |= operation.as_strategy(modes.NEGATIVE)

    @settings(
        max_examples=int(DEEPER or 5),
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(case):
        cases.append(case)

    collect()
    return cases


def plant(case, call, chance):
    """Mix in real ids and fields, since random ones stop at the first 404 or 422."""
    if call.path and chance.random() < 0.85:
        case.path_parameters = dict(call.path)
        if call.path.get("name") == "maths" and call.method != "delete":
            case.path_parameters["name"] = chance.choice(["maths", *MODELS])
    if isinstance(case.body, dict) and chance.random() < 0.8:
        kept = chance.sample(sorted(case.body), min(len(case.body), chance.randint(1, 3)))
        working = call.json or {"file": call.file, **call.form}
        case.body = working | {name: case.body[name] for name in kept}


def faults_of(case, session):
    response = case.call(session=session, timeout=120)
    try:
        case.validate_response(response, checks=CHECKS)
    except FailureGroup as group:
        return [f"{fault.title}: {fault.message}\n{group.message}" for fault in group.exceptions]
    return []


@pytest.mark.parametrize("backend", ["sqlite", "postgres"] if DEEPER else ["postgres"])
def test_every_operation_answers_as_documented(deployment):
    faults = {}
    with seeded(deployment) as (api, calls), requests.Session() as session:
        session.trust_env = False
        schema = schemathesis.openapi.from_dict(ok(api.get("/openapi.json")))
        schema.config.update(
            base_url=str(api.base_url), headers={"Authorization": f"Bearer {api.key}"}
        )
        for name, call in calls.items():
            operation, chance = schema[call.template][call.method], random.Random(name)
            answer = call.send(api)
            assert answer.is_success, (name, answer.text)
            answer.request.read()
            operation.Case(path_parameters=call.path).validate_response(answer, checks=CHECKS)
            for case in generated_cases(operation):
                plant(case, call, chance)
                if found := faults_of(case, session):
                    faults[name] = found[0][:1500]
        # The key outlived the run, so the calls were not all refused at the door.
        ok(api.get("/v1/keys/current"))

    assert not faults, "\n\n".join(f"{name}: {fault}" for name, fault in faults.items())
