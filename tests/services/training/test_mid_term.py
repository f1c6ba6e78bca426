"""Learning from last year and ranking this year's class, with default settings, over HTTP."""

import csv
from pathlib import Path

import numpy as np
import pytest

from tests.deployment import ok, problem

TABLES = Path(__file__).parents[2] / "fixtures" / "mid-term"


@pytest.fixture
def backend():
    return "sqlite"


def upload(api, name):
    return api.upload(TABLES / f"{name}.csv")


def train(api, name, *, for_this_term=False, **fields):
    future = upload(api, f"{name}-this-term") if for_this_term else None
    return api.train(upload(api, name), for_dataset=future, **fields)


def used(version):
    return {feature["name"] for feature in version["features"]}


def left_out(version):
    return {each["column"]: each["code"] for each in version["excluded"]}


def batch(api, version, dataset, **fields):
    body = {"dataset": dataset, "version": version["version"], **fields}
    return api.finish(api.post(f"/v1/models/{version['model']}/batch-predictions", json=body))


def items(api, job, **params):
    assert job["status"] == "succeeded", job
    return ok(api.get(f"/v1/jobs/{job['id']}/result", params=params))["items"]


def test_the_targets_rank_within_each_class_is_left_out(api):
    version = train(api, "class-rank-of-target", target="数学_分数")

    assert not used(version) & {"数学_班名", "总分_班名"}
    assert used(version) >= {"语文_分数", "英语_分数"}
    assert version["metrics"]["r2"] < 0.4


def test_a_total_with_a_part_that_the_file_lacks_is_left_out(api):
    version = train(api, "total-with-absent-part")

    assert left_out(version)["Result"] == "total"
    assert used(version) >= {"homework", "midterm"}


@pytest.mark.parametrize(
    ("name", "target", "has_this_term"),
    [("only-a-total", "期末", False), ("moodle-total", "Quiz: Final exam (Real)", True)],
)
def test_a_table_with_nothing_but_a_total_is_refused(api, name, target, has_this_term):
    future = upload(api, f"{name}-this-term") if has_this_term else None
    job = api.finish(api.send_training(upload(api, name), target=target, for_dataset=future))

    assert job["error"]["code"] == "no_features"


def test_subtotals_of_later_marks_are_left_out(api):
    version = train(api, "canvas-groups", for_this_term=True, target="Final Score", pass_mark=60)

    assert not [name for name in used(version) if name.endswith("Score")]
    assert used(version) >= {"Homework 1 (9001)", "Midterm (9005)"}


def test_a_total_that_this_term_has_already_is_used(api):
    version = train(api, "earlier-total", for_this_term=True, target="Final exam")

    assert "Semester 1 total" in used(version)


def test_a_count_that_is_still_running_is_refused_and_the_remedy_works(api):
    first = train(api, "absences-so-far", pass_mark=60)
    now = upload(api, "absences-so-far-this-term")

    refusal = batch(api, first, now)["error"]
    assert (refusal["code"], refusal["columns"]) == ("unlike_training", ["absences"])
    assert "`for_dataset`" in refusal["detail"]
    forced = batch(api, first, now, accept_shift=True)["result"]
    assert [notice["code"] for notice in forced["notices"]] == ["unlike_training"]
    compared = api.post(f"/v1/models/{first['model']}/evaluations", json={"dataset": now})
    (entry,) = api.finish(compared)["result"]["versions"]
    assert [each["column"] for each in entry["drift"] if each["misleads"]] == ["absences"]
    assert entry["drift"] == forced["drift"]

    again = {"model": first["model"], "like": 1, "for_dataset": now, "promote": True}
    assert api.finish(api.post("/v1/trainings", json=again))["status"] == "succeeded"
    second = ok(api.get(f"/v1/models/{first['model']}/versions/production"))
    assert left_out(second)["absences"] == "other_footing"
    chances = [item["probabilities"]["fail"] for item in items(api, batch(api, second, now))]
    # Of these 300 students, 92 go on to fail.
    assert 0.2 < np.mean(chances) < 0.42


@pytest.mark.parametrize(("name", "target"), [("most-fail", "passed"), ("three-bands", "result")])
def test_the_weakest_come_first_however_many_they_are(api, name, target):
    version = train(api, name, target=target)
    ranked = items(api, batch(api, version, version["dataset"]), order="risk")

    marks = [item["row"]["midterm"] for item in ranked]
    assert np.corrcoef(range(len(marks)), marks)[0, 1] > 0.5


def test_an_outcome_that_nothing_tells_is_asked_for(api):
    rows = [{"mark": n, "final": "AB"[n % 10 > 6]} for n in range(40)]
    version = api.train(api.upload(rows))
    result = f"/v1/jobs/{batch(api, version, version['dataset'])['id']}/result"

    summary = api.with_role("predict").get(f"/v1/models/{version['model']}/versions/1/summary")
    assert ok(summary)["question"] == "It predicts the class of 'final' ('A', 'B')."
    assert version["positive_class"] is None
    assert "`risk_class`" in problem(api.get(result, params={"order": "risk"}), 422)
    ok(api.get(result, params={"order": "risk", "risk_class": "b"}))


def test_recipes_take_slang_for_success_and_marks_on_another_scale(api):
    admission = train(api, "admitted-in-slang", recipe="postgraduate-admission", target=None)
    writing = train(api, "writing-out-of-20", recipe="writing-score", target=None)

    assert admission["positive_class"] == next(iter(set(admission["classes"]) - {"上岸"}))
    assert writing["rows"]["trained"] >= 119


def test_readings_of_one_sample_do_not_make_noise_look_predictable(api):
    version = train(api, "triplicates-by-sample", target="y", algorithm="auto", effort="fast")

    assert version["metrics"]["r2"] < 0.3
    assert not version["beats_baseline"]


@pytest.mark.parametrize("time_column", [None, "date"])
def test_intervals_of_a_drifting_process_hold_the_next_samples(api, time_column):
    version = train(api, "drifting-kiln", target="strength_28d", time_column=time_column)
    scored = items(api, batch(api, version, upload(api, "drifting-kiln-this-term")))

    assert (version["task"], version["time_column"]) == ("regression", "date")
    bounds = [(item["interval"], item["row"]["strength_28d"]) for item in scored]
    assert np.mean([each["low"] <= truth <= each["high"] for each, truth in bounds]) >= 0.75


def test_a_code_for_missing_is_not_learned_and_its_rows_are_named(api):
    dataset = ok(api.send_file(TABLES / "target-999.csv"), 201)
    rows = [{"midterm": mark, "homework": 70} for mark in (45, 95)]
    low, high = api.predict(api.train(dataset["id"])["model"], rows)["predictions"]

    with (TABLES / "target-999.csv").open(encoding="utf-8") as file:
        coded = [n for n, row in enumerate(csv.DictReader(file), 2) if row["final"] == "999"]
    (notice,) = [each for each in dataset["notices"] if each["code"] == "missing_codes"]
    assert ", ".join(map(str, coded)) in notice["message"]
    assert 35 < low["value"] < 46
    assert 80 < high["value"] < 91


def test_protected_traits_are_reported_on_and_learned_only_if_included(api):
    version = train(api, "who-they-are")
    included = api.train(version["dataset"], include=["SEX"])

    assert left_out(version).items() >= {"sex": "sensitive", "Ethnicity": "sensitive"}.items()
    assert {each["column"] for each in version["subgroups"]} == {"sex", "Ethnicity"}
    assert used(included) == used(version) | {"sex"}
