import csv
import random

import pytest
from sklearn.metrics import root_mean_squared_error

from tests.deployment import STUDENTS, problem, sqlite_only

with STUDENTS.open() as file:
    ROWS = list(csv.DictReader(file))


def start(api, model, rows, **fields):
    return api.post(f"/v1/models/{model}/evaluations", json={"dataset": api.upload(rows), **fields})


def rmse(api, model, version, rows):
    predictions = api.predict(model, rows, version=version)["predictions"]
    actual = [float(row["final"]) for row in rows]
    return pytest.approx(root_mean_squared_error(actual, [each["value"] for each in predictions]))


def test_versions_are_scored_only_on_rows_that_are_new_to_them(api):
    model = api.train(api.upload(ROWS[:100]))["model"]
    api.train(api.upload(ROWS[:160]), model=model, algorithm="grnn")

    result = api.finish(start(api, model, ROWS))["result"]

    first, second = result["versions"]
    assert (first["rows_trained_on"], second["rows_trained_on"], result["shared_rows"]) == (
        100,
        160,
        80,
    )
    assert first["metrics"]["rmse"] == rmse(api, model, 1, ROWS[100:])
    assert first["shared_metrics"]["rmse"] == rmse(api, model, 1, ROWS[160:])
    assert (
        second["shared_metrics"]["rmse"]
        == second["metrics"]["rmse"]
        == rmse(api, model, 2, ROWS[160:])
    )
    assert not any(column["drifted"] for column in first["drift"])


@sqlite_only
def test_a_column_that_moved_is_named(api):
    model = api.train(api.upload(ROWS[:140]))["model"]
    rng = random.Random(0)
    later = [{**row, "absences": rng.randint(10, 20)} for row in ROWS[140:]]

    (version,) = api.finish(start(api, model, later, versions=["production", 1]))["result"][
        "versions"
    ]

    assert [column["column"] for column in version["drift"] if column["drifted"]] == ["absences"]


@sqlite_only
def test_there_must_be_something_new_and_true_to_score(api, model):
    (version,) = api.finish(start(api, model, ROWS))["result"]["versions"]
    unmarked = api.finish(start(api, model, [{**row, "final": None} for row in ROWS]))

    assert (version["metrics"], version["rows_trained_on"]) == (None, len(ROWS))
    (compared,) = unmarked["result"]["versions"]
    assert (compared["metrics"], compared["notices"][0]["code"]) == (None, "missing_target")
    assert not any(each["drifted"] or each["other_footing"] for each in compared["drift"])
    problem(start(api, model, ROWS, versions=[7]), 404, "version_not_found")
    problem(start(api, "absent", ROWS), 404, "model_not_found")
