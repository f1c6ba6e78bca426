"""Input that no one means gets a refusal or a job that says why, in bounded memory."""

import copy
import json
import math
import re
from pathlib import Path

import pytest

from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from app.infra.settings import MEGABYTE
from tests.deployment import STUDENTS, Deployment, ok, problem, sqlite_only
from tests.server.seeds import VALUES, seeded

JSON = {"Content-Type": "application/json"}
HOLE = "the absurd value"
# As JSON text, since Python's encoder can't write them all.
ABSURD = {
    "deep": "[" * 5000 + "]" * 5000,
    "nested": '{"a":' * 150 + "1" + "}" * 150,
    "digits": "9" * 5000,
    "past 64 bits": str(2**70),
    "past a float": "1e999",
    "largest float": "-1.7e308",
    "NaN": "NaN",
    "long text": json.dumps("x" * 100_000),
    "surrogate": '"a\\ud800"',
    "NUL": '"a\\u0000"',
    "NUL in a list": '["a\\u0000"]',
    "NUL in a key": '{"a\\u0000":"b"}',
    "surrogate in a key": '{"a\\ud800":"b"}',
}
BULK_BYTES = 15 * MEGABYTE
# Listing each fault of such a body would take twice this.
MAX_PEAK_MB = 900
STEPS = ("epochs", "generations", "rounds", "tuning_steps")


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    """On Postgres, which is stricter about what it stores."""
    deployment = Deployment(tmp_path_factory.mktemp("absurd"), postgres.new_database())
    try:
        with seeded(deployment) as (api, calls):
            yield api, calls
    finally:
        deployment.close()


def fields_of(document, call):
    (content,) = document["paths"][call.template][call.method]["requestBody"]["content"].values()
    name = content["schema"]["$ref"].rpartition("/")[2]
    return [
        name for name in document["components"]["schemas"][name]["properties"] if name != "file"
    ]


def places_in(value, place=()):
    """The path to each part of a JSON value, taking only the first item of a list."""
    yield place
    if isinstance(value, dict):
        for name, part in value.items():
            yield from places_in(part, (*place, name))
    elif isinstance(value, list):
        yield from places_in(value[0], (*place, 0))


def with_text_at(body, place, text):
    root = {"body": copy.deepcopy(body)}
    *parents, last = ("body", *place)
    holder = root
    for step in parents:
        holder = holder[step]
    holder[last] = HOLE
    return json.dumps(root["body"]).replace(json.dumps(HOLE), text)


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def test_no_value_in_any_field_breaks_a_call(server):
    api, calls = server
    document, faults = ok(api.get("/openapi.json")), []
    for name, call in calls.items():
        if not call.json:
            continue
        for place in {*places_in(call.json), *((field,) for field in fields_of(document, call))}:
            for kind, text in ABSURD.items():
                content = with_text_at(call.json, place, text)
                answer = call.send(api, json=None, content=content, headers=JSON)
                if answer.is_server_error:
                    faults.append((name, place, kind, answer.status_code))

    assert not faults, "\n".join(map(str, faults))
    # What was accepted can be read back.
    for kind in ("datasets", "jobs", "keys", "webhooks", "connections", "audit"):
        ok(api.get(f"/v1/{kind}", params={"limit": 1000}))


def test_no_value_in_any_form_field_breaks_an_upload(server):
    api, calls = server
    document, faults = ok(api.get("/openapi.json")), []
    kinds = ("deep", "digits", "past 64 bits", "long text", "surrogate in a key")
    texts = {kind: ABSURD[kind] for kind in kinds} | {
        "NUL": "a\0",
        "deep object": '{"a":' * 5000 + "1" + "}" * 5000,
        "surrogate in a list": '["a\\ud800"]',
        "long list": json.dumps([None] * 150_000),
    }
    for name, call in calls.items():
        for field in fields_of(document, call) if call.file else ():
            for kind, text in texts.items():
                if (answer := call.send(api, data=call.form | {field: text})).is_server_error:
                    faults.append((name, field, kind, answer.status_code))

    assert not faults, "\n".join(map(str, faults))
    ok(api.get("/v1/datasets", params={"limit": 1000}))


def bulk(kind, size):
    if kind == "keys":
        return "{" + ",".join(f'"{number:x}":0' for number in range(size // 11)) + "}"
    return "[" + f"{kind}," * (size // (len(kind) + 1)) + f"{kind}]"


@pytest.mark.parametrize("kind", ["{}", '"ab"', "keys"])
def test_a_body_of_millions_of_parts_is_refused_in_bounded_memory(server, kind):
    api, calls = server
    large, small = bulk(kind, BULK_BYTES), bulk(kind, MEGABYTE - 1000)
    inner = {
        "predict": [(), ("rows",), ("rows", 0)],
        "infer": [("inputs", 0), ("inputs", 0, "data")],
        "forecast_series": [("series",), ("series", 0), ("series", 0, "periods"), ("params",)],
        "forecast_from_version": [("series",)],
        "start_training": [(), ("features",), ("params",)],
        "start_batch_prediction": [("columns",)],
    }
    for name, call in calls.items():
        for place in inner.get(name, [()]) if call.json else ():
            for text in (large, small):
                content = with_text_at(call.json, place, text)
                answer = call.send(api, json=None, content=content, headers=JSON)

                assert answer.status_code in (413, 422), (name, place)
                assert len(answer.content) < 5000, (name, place)
                assert peak_mb(api.process) < MAX_PEAK_MB, (name, place)


def numeric_params(model):
    """The bounds of each number among an algorithm's params, by name."""
    return {
        name: option
        for name, field in model.model_json_schema()["properties"].items()
        for option in field.get("anyOf", [field])
        if option.get("type") in ("integer", "number")
    }


@sqlite_only
def test_every_number_in_params_has_bounds(api, students):
    series = {"series": [{"values": VALUES}], "horizon": 1}

    def train(**fields):
        return api.send_training(students, **fields)

    def forecast(**fields):
        return api.post("/v1/forecasts", json=series | fields)

    choices = [(train, name, entry.params) for name, entry in ESTIMATORS.items()]
    choices += [(forecast, name, model) for name, model in FORECAST_PARAMS.items()]
    for send, algorithm, model in choices:
        for name in numeric_params(model):
            for value in (-1, 10**305, "many", [[1]]):
                assert name in problem(send(algorithm=algorithm, params={name: value}), 422)


def at_bounds(model, side):
    """Every number at its least or greatest, but few steps, and no goal to end them early."""
    params = {}
    for name, bounds in numeric_params(model).items():
        bound = bounds.get(side, 5e-324)
        params[name] = min(bound, 3) if name in STEPS else 0 if name == "goal" else bound
    return params


@sqlite_only
@pytest.mark.parametrize("side", ["minimum", "maximum"])
def test_params_at_their_bounds_give_a_model_or_a_reason(api, side):
    dataset = api.upload(b"\n".join(STUDENTS.read_bytes().splitlines()[:31]))
    for algorithm, entry in ESTIMATORS.items():
        fields = {"params": at_bounds(entry.params, side), "validation": {"last_rows": 6}}
        job = api.finish(api.send_training(dataset, algorithm=algorithm, **fields))
        if job["status"] == "succeeded":
            (prediction,) = api.predict(job["result"]["model"])["predictions"]
            assert math.isfinite(prediction["value"]), algorithm
        else:
            assert any(name in job["error"]["detail"] for name in fields["params"]), job

    for algorithm, model in FORECAST_PARAMS.items():
        body = {"series": [{"values": VALUES}], "horizon": 3, "params": at_bounds(model, side)}
        (forecast,) = ok(api.post("/v1/forecasts", json=body | {"algorithm": algorithm}))[
            "forecasts"
        ]
        assert all(map(math.isfinite, forecast["values"])), algorithm
