import json
import logging

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from app.infra import child_process
from app.infra.messages.message import Message
from app.server.logs import JsonFormatter, TextFormatter
from tests.deployment import STUDENT, eventually, problem, sqlite_only

PREDICT = "/v1/models/{name}/predict"
CELL = "Zebedee Quill"


def scrape(api):
    """A function from a sample's name and labels to its value."""
    answer = api.get("/metrics")
    assert answer.status_code == 200, answer.text
    samples = {
        (sample.name, frozenset(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }
    return lambda name, **labels: samples.get((f"scorecast_{name}", frozenset(labels.items())))


def log_lines(api, request_id):
    lines = map(json.loads, api.process.log.read_text().splitlines())
    return [line for line in lines if line.get("request_id") == request_id]


@pytest.mark.parametrize("backend", ["postgres"])
def test_metrics_add_up_over_processes_and_show_the_queue(deployment):
    api = deployment.serve("--processes", 2)
    model = api.train(api.upload())["model"]
    # Each call on a connection of its own, until both processes have answered some.
    api.headers["Connection"] = "close"
    answers = []

    def both_answered():
        answers.append(api.send_rows(model))
        return len({answer.headers["x-request-id"].split("-")[0] for answer in answers}) == 2

    eventually(both_answered)
    problem(api.send_rows("absent"), 404)

    for _ in range(4):
        value = scrape(api)
        assert value("predictions_total", model=model) == len(answers)
        assert value("predictions_total", model="absent") is None
        assert value("requests_total", method="POST", route=PREDICT, status="200") == len(answers)
        timed = value("request_duration_seconds_count", method="POST", route=PREDICT)
        assert timed == len(answers) + 1
    assert (value("jobs", status="succeeded"), value("jobs", status="failed")) == (1, 0)
    assert (value("queue_depth"), value("workers")) == (0, 1)


@sqlite_only
def test_what_a_caller_types_makes_no_label(api):
    api.get(f"/{CELL}")
    api.get(f"/v1/models/{CELL}")
    api.request("PROPFIND", "/healthz")

    assert scrape(api)("requests_total", method="GET", route="unmatched", status="404") >= 1
    assert scrape(api)("requests_total", method="other", route="/healthz", status="405") == 1
    assert "Zebedee" not in api.get("/metrics").text
    problem(api.with_role("train").get("/metrics"), 403)


@sqlite_only
def test_a_call_is_logged_under_its_id_unless_it_is_a_prediction_that_worked(api, model):
    worked = api.send_rows(model)
    refused = api.send_rows(model, [STUDENT | {"midterm": CELL}])
    own = api.get("/v1/models", headers={"X-Request-ID": "trace-42"})
    odd = api.get("/v1/models", headers={"X-Request-ID": 'two "words"'})

    assert own.headers["x-request-id"] == "trace-42"
    assert "words" not in odd.headers["x-request-id"]
    [line] = eventually(lambda: log_lines(api, "trace-42"))
    assert (line["route"], line["status"]) == ("/v1/models", 200)
    assert log_lines(api, worked.headers["x-request-id"]) == []
    [line] = log_lines(api, refused.headers["x-request-id"])
    assert (line["status"], line["code"]) == (422, refused.json()["code"])
    assert "Zebedee" not in api.process.log.read_text()
    assert api.key not in api.process.log.read_text()


@sqlite_only
def test_a_fault_names_its_log_line_which_has_a_trace_but_no_cell(api, students):
    damage = sa.text("UPDATE datasets SET notices = :notices WHERE id = :id")
    database = api.deployment.database()
    database.execute(damage.bindparams(notices=json.dumps([CELL]), id=students))
    try:
        answer = api.get(f"/v1/datasets/{students}")
    finally:
        database.execute(damage.bindparams(notices="[]", id=students))

    problem(answer, 500, "internal_error")
    assert answer.json()["request_id"] == answer.headers["x-request-id"]
    [line] = eventually(lambda: log_lines(api, answer.headers["x-request-id"]))
    assert line["trace"][0] == "ValidationError"
    assert any("in get_dataset" in frame for frame in line["trace"])
    assert "Zebedee" not in api.process.log.read_text()


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
def test_an_exception_in_a_child_is_logged_by_kind_and_place_only(formatter):
    with pytest.raises(Exception) as raised:
        child_process.run(
            child_process.Limits(Message("activity.job"), "JOB", 60, 1024), json.loads, CELL
        )
    record = logging.makeLogRecord({"levelname": "ERROR", "exc_info": (None, raised.value, None)})

    line = formatter.format(record)

    assert "JSONDecodeError" in line
    assert "in raw_decode" in line
    assert "Expecting value" not in line
