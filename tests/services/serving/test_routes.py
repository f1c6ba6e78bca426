import json
import math
from collections import Counter

import numpy as np
import pytest

from tests.deployment import STUDENT, ok, problem
from tests.services.serving.samples import ROWS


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


@pytest.mark.parametrize("change", [{"midterm": 1e9}, {"track": "new"}, {"absences": None}])
def test_an_unusual_row_gets_an_answer_and_a_warning(api, model, change):
    usual, unusual = api.predict(model, [STUDENT, STUDENT | change])["predictions"]

    assert not usual.get("warnings")
    assert math.isfinite(unusual["value"])
    assert next(iter(change)) in json.dumps(unusual["warnings"])


@pytest.mark.parametrize("cell", ['"good"', "NaN", "Infinity", "1e999", "[1]", '"inf"'])
def test_a_cell_that_is_no_number_is_named(api, model, cell):
    body = json.dumps({"rows": [STUDENT, {**STUDENT, "midterm": "CELL"}]}).replace('"CELL"', cell)

    assert "midterm" in problem(api.post(f"/v1/models/{model}/predict", content=body), 422)


def test_other_bad_requests(api, model):
    without_midterm = {name: cell for name, cell in STUDENT.items() if name != "midterm"}

    assert "midterm" in problem(api.send_rows(model, [without_midterm]), 422)
    assert "rows" in problem(api.send_rows(model, []), 422)
    assert "coverage" in problem(api.send_rows(model, coverage=90), 422)
    assert "explian" in problem(api.send_rows(model, explian=True), 422)
    assert "10000" in problem(api.send_rows(model, [STUDENT] * 10_001), 413, "too_many_rows")
    misspelt = api.post(f"/v1/models/{model}/predict?verison=2", json={"rows": [STUDENT]})
    assert "verison" in problem(misspelt, 422)


def test_a_wide_model_limits_its_warnings_and_explanations(api):
    rng = np.random.default_rng(0)
    names = [f"q{number}" for number in range(300)]
    rows = [dict(zip(names, marks, strict=True)) for marks in rng.normal(size=(40, 300)).tolist()]
    model = api.train(api.upload([row | {"final": row["q0"]} for row in rows]))["model"]
    twenty, all_odd = rows[0] | dict.fromkeys(names[5:25], 50), dict.fromkeys(names, 50)

    predictions = api.predict(model, [twenty, all_odd, rows[0]])["predictions"]
    refusal = api.send_rows(model, [dict.fromkeys(names, 0)] * 4000, explain=True)

    codes = [Counter(w["code"] for w in entry.get("warnings", [])) for entry in predictions]
    assert [(c["out_of_range"], c["more_warnings"]) for c in codes] == [(20, 0), (20, 1), (0, 0)]
    assert "`explain`" in problem(refusal, 413, "too_many_rows")
    assert 100 < refusal.json()["limit"] < 4000


@pytest.mark.parametrize("kind", ["mixed", "classes"])
def test_a_batch_job_gives_the_same_answers(api, models, kind):
    """test_protocol.py holds /v2 to the same answers, for the same rows."""
    started = api.post(
        f"/v1/models/{models[kind]}/batch-predictions", json={"dataset": api.upload(ROWS)}
    )
    job = api.finish(started)

    items = ok(api.get(f"/v1/jobs/{job['id']}/result", params={"format": "json"}))["items"]

    expected = api.predict(models[kind], ROWS)["predictions"]
    assert [{k: v for k, v in item.items() if k != "row"} for item in items] == expected


def test_millions_of_faults_are_refused_without_listing_them(api, model):
    address = f"/v1/models/{model}/predict"
    empty_rows = b'{"rows": [' + b"[]," * 5_000_000 + b"[]]}"
    strays = {"rows": [STUDENT]} | {f"field{number}": 0 for number in range(30_000)}

    assert "10000 rows" in problem(api.post(address, content=empty_rows), 413, "too_many_rows")
    assert (
        "10000 rows" in ok(api.post(f"/v2/models/{model}/infer", content=empty_rows), 413)["error"]
    )
    assert "more" not in problem(api.send_rows(model, [0] * 100_000), 422)
    assert "30,000 fields" in problem(api.post(address, json=strays), 413, "request_too_large")


@pytest.mark.parametrize("kind", ["mixed", "numbers", "classes"])
def test_a_long_body_is_read_like_a_short_one(api, models, kind):
    """Spaces alone make it long enough to be decoded compactly."""
    rng = np.random.default_rng(0)
    usual = {"student_id": "007", **STUDENT}
    cells = [None, True, 7, 1e300, math.nan, "71", "SCIENCE", "", "n/a", "good", [1], {"a": 1}]
    options = [{}, {}, {"coverage": 0.5}, {"explain": True}, {"coverage": 2}, {"extra": 1}]

    for _ in range(60):
        rows = [dict(usual) for _ in range(3)]
        for row in rows:
            name, change = rng.choice([*usual, "note"]).item(), rng.random()
            if change < 0.4:
                row[name] = cells[rng.integers(len(cells))]
            elif change < 0.5:
                row[name.upper()] = row.pop(name, None)
            elif change < 0.55:
                row.pop(name, None)
        body = json.dumps({"rows": rows, **options[rng.integers(len(options))]})

        address = f"/v1/models/{models[kind]}/predict"
        short, long = (api.post(address, content=body + " " * spaces) for spaces in (0, 4096))

        assert short.status_code in (200, 422)
        assert long.json() == short.json()


def test_columns_with_any_name_are_read_from_a_long_body(api):
    for name in ('mark "A"', "a\\b", "语文"):
        rows = [{name: mark, "final": 2 * mark + mark % 2} for mark in range(200)]
        model = api.train(api.upload(rows))["model"]

        values = [entry["value"] for entry in api.predict(model, rows)["predictions"]]

        assert values == pytest.approx([row["final"] for row in rows], abs=1)
