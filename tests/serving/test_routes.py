import json
import math

import pytest

from tests.deployment import STUDENT, problem, sqlite_only


def test_a_rows_answer_does_not_depend_on_its_batch_or_spelling(api, model):
    typed = {
        " Track ": "ARTS",
        "tutoring": "no",
        "absences": "2",
        "HOMEWORK": 80.0,
        "midterm": "71",
    }
    others = [{**STUDENT, "midterm": mark % 100} for mark in range(4000)]

    (alone,) = api.predict(model)["predictions"]
    many = api.predict(model, [*others, {**typed, "note": "ignored"}])["predictions"]

    assert len(many) == 4001
    assert many[-1]["value"] == many[71]["value"] == pytest.approx(alone["value"], rel=1e-12)


@sqlite_only
@pytest.mark.parametrize("change", [{"midterm": 1e9}, {"track": "new"}, {"absences": None}])
def test_an_unusual_row_gets_an_answer_and_a_warning(api, model, change):
    usual, unusual = api.predict(model, [STUDENT, STUDENT | change])["predictions"]

    assert not usual.get("warnings")
    assert math.isfinite(unusual["value"])
    assert next(iter(change)) in json.dumps(unusual["warnings"])


@sqlite_only
@pytest.mark.parametrize("cell", ['"good"', "NaN", "Infinity", "1e999", "[1]", '"inf"'])
def test_a_cell_that_is_no_number_is_named(api, model, cell):
    body = json.dumps({"rows": [STUDENT, {**STUDENT, "midterm": "CELL"}]}).replace('"CELL"', cell)

    assert "midterm" in problem(api.post(f"/v1/models/{model}/predict", content=body), 422)


@sqlite_only
def test_other_bad_requests(api, model):
    without_midterm = {name: cell for name, cell in STUDENT.items() if name != "midterm"}

    assert "midterm" in problem(api.send_rows(model, [without_midterm]), 422)
    assert "rows" in problem(api.send_rows(model, []), 422)
    assert "coverage" in problem(api.send_rows(model, coverage=90), 422)
    assert "explian" in problem(api.send_rows(model, explian=True), 422)
    assert "10000" in problem(api.send_rows(model, [STUDENT] * 10_001), 413, "too_many_rows")
    misspelt = api.post(f"/v1/models/{model}/predict?verison=2", json={"rows": [STUDENT]})
    assert "verison" in problem(misspelt, 422)
