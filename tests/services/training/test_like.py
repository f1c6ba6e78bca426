"""Training again with the same choices, and aliases that keep to one question."""

import numpy as np
import pytest

from tests.deployment import ok, problem, unique
from tests.predictors.synthetic import rows_of, students

QUESTION = ("task", "target", "classes", "positive_class", "pass_mark", "threshold", "id_column")
SEX = {"sex": ["F", "M"] * 30}


@pytest.fixture
def backend():
    return "sqlite"


def like(api, version, dataset=None, **fields):
    """The new version."""
    fields = {"target": None, "algorithm": None, "like": version["version"]} | fields
    return api.train(dataset, model=version["model"], **fields)


def used(version):
    return [feature["name"] for feature in version["features"]]


def question(version):
    return {name: version[name] for name in QUESTION}


def test_the_choices_carry_over_to_a_table_that_differs_a_little(api):
    choices = {"pass_mark": 55, "threshold": 0.3, "id_column": "student_id", "seed": 4}
    old = api.upload(rows_of(students(60) | SEX))
    first = api.train(old, exclude=["shoe", "quiz"], include=["sex"], **choices)
    columns = students(60, seed=1) | SEX
    del columns["shoe"]
    columns["resit"] = np.random.default_rng(0).integers(30, 90, 60)

    second = like(api, first, api.upload(rows_of(columns)), like="production", promote=True)

    assert question(second) == question(first)
    assert used(second) == used(first) == ["school", "house", "midterm", "sex"]
    assert (second["algorithm"], second["seed"], second["aliases"]) == ("linear", 4, ["production"])
    assert "like" not in second["request"]
    third = like(api, second, task="regression", include=["resit", "quiz"])
    assert (third["task"], third["dataset"]) == ("regression", second["dataset"])
    assert used(third) == ["school", "house", "quiz", "midterm", "resit"]


def test_what_this_terms_file_showed_holds_until_a_newer_one_is_given(api):
    def this_term(*names):
        return api.upload(rows_of({name: students(30, seed=2)[name] for name in names}))

    early = this_term("quiz", "school")
    first = api.train(api.upload(rows_of(students(60))), for_dataset=early)
    ok(api.delete(f"/v1/datasets/{early}"), 204)

    second = like(api, first, api.upload(rows_of(students(60, seed=1))))
    third = like(api, second, for_dataset=this_term("quiz", "school", "midterm"))

    assert used(second) == second["known_columns"] == ["school", "quiz"]
    assert used(third) == ["school", "quiz", "midterm"]


def test_an_erasure_keeps_the_question_and_the_columns(admin):
    api, person = admin, unique("s")
    columns = students(60) | {"student_id": [person, *students(59)["student_id"]]}
    columns["final"] = np.where(columns["final"] > 66, "yes", "no")
    columns["passed"] = columns.pop("final")
    first = api.train(api.upload(rows_of(columns)), target="passed", threshold=0.4)

    erasure = api.post("/v1/erasures", json={"person": person, "columns": ["student_id"]})
    assert api.finish(erasure)["status"] == "succeeded"

    second = ok(api.get(f"/v1/models/{first['model']}/versions/production"))
    assert (second["version"], second["positive_class_from"]) == (2, "labels")
    assert (question(second), used(second)) == (question(first), used(first))


def test_a_forecast_and_joined_classes_are_trained_again_as_they_were(api):
    series = [{"year": 2010 + n, "pupils": 400 + 7 * n} for n in range(12)]
    forecast = api.train(api.upload(series), target="pupils", time_column="year", algorithm=None)
    labels = ["Fail", "Withdrawn", "Pass", "Distinction"]
    results = [{"mark": n % 17, "final": labels[n % 4]} for n in range(40)]
    joined = api.train(api.upload(results), positive_class=["withdrawn", "Fail"])

    assert like(api, forecast, promote=True)["task"] == "forecast"
    assert joined["classes"] == ["Fail / Withdrawn", "Distinction / Pass"]
    assert question(like(api, joined, promote=True)) == question(joined)
    assert "like" in problem(api.send_training(None), 422)
    problem(api.send_training(None, model=joined["model"], like=9), 404, "version_not_found")


@pytest.mark.parametrize("backend", ["postgres"])
def test_an_alias_moves_to_another_question_only_by_force(api, students):
    name = api.train(students, pass_mark=60)["model"]
    alias = f"/v1/models/{name}/aliases/production"

    for other in ({}, {"pass_mark": 50}, {"pass_mark": 60, "target": "midterm"}):
        refused = api.send_training(students, model=name, promote=True, **other)
        assert "whether 'final' reaches 60" in problem(refused, 409, "different_question")
    api.train(students, model=name)
    problem(api.put(alias, json={"version": 2}), 409, "different_question")
    assert ok(api.get(f"/v1/models/{name}"))["aliases"] == {"production": 1}

    ok(api.put(f"/v1/models/{name}/aliases/trial", json={"version": 2}))
    ok(api.put(alias, json={"version": 2, "force": True}))
    assert ok(api.post(f"{alias}/rollback"))["version"] == 1
    assert api.train(students, model=name, promote=True, force=True)["aliases"] == ["production"]


def test_other_classes_are_another_question_and_another_spelling_is_not(api):
    def results(header, labels):
        return api.upload([{"mark": n % 17, header: labels[n % len(labels)]} for n in range(30)])

    name = api.train(results("Final (101)", ["pass", "fail"]), target="Final (101)")["model"]
    fields = {"model": name, "target": "final (202)", "promote": True}

    assert api.train(results("final (202)", ["PASS", "FAIL"]), **fields)["version"] == 2
    job = api.finish(api.send_training(results("final (202)", ["pass", "fail", "merit"]), **fields))
    assert job["error"]["code"] == "different_question"
    assert ok(api.get(f"/v1/models/{name}"))["latest_version"] == 2
