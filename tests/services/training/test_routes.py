import random

import pytest

from tests.deployment import STUDENT, ok, problem, sqlite_only, unique


def table(count=60, seed=0, **columns):
    """Rows with a random `x`, and further columns as functions of x and the row's index."""
    rng = random.Random(seed)
    xs = [round(rng.uniform(0, 10), 3) for _ in range(count)]
    return [
        {"x": x, **{name: cell(x, i) for name, cell in columns.items()}} for i, x in enumerate(xs)
    ]


@pytest.mark.parametrize("algorithm", ["linear", "grnn", "bp", None])
def test_regression_beats_the_mean_on_held_out_rows(api, students, algorithm):
    version = api.train(students, algorithm=algorithm)

    assert (version["algorithm"], version["task"]) == (algorithm or "auto", "regression")
    assert (version["dataset"], version["target"], version["seed"]) == (students, "final", 0)
    assert [feature["name"] for feature in version["features"]] == list(STUDENT)
    assert [entry["column"] for entry in version["excluded"]] == ["student_id"]
    # The example's noise alone has a standard deviation of 4.
    assert 4 < version["metrics"]["rmse"] < 0.6 * version["baseline"]["rmse"]


@sqlite_only
def test_grnn_gives_matlabs_answer(api):
    # Repeating each row changes no weighted mean, and gives training its ten rows.
    rows = [{"x": x, "final": y} for x, y in ((1, 2.0), (2, 4.1), (3, 5.9))] * 4
    params = {"spread": 1, "scaling": "none"}
    model = api.train(api.upload(rows), algorithm="grnn", params=params, features=["x"])["model"]

    near, far = api.predict(model, [{"x": 1.5}, {"x": 1e6}])["predictions"]

    # MATLAB rounds the root of ln 2 to 0.8326.
    assert (near["value"], far["value"]) == pytest.approx((3.366624, 5.9), abs=1e-4)


@sqlite_only
@pytest.mark.parametrize(
    ("labels", "flagged"), [(("不及格", "及格"), "不及格"), (("stayed", "left"), None)]
)
def test_the_failing_class_is_flagged_and_never_the_rarer(api, labels, flagged):
    rows = table(final=lambda x, i: labels[x + i % 3 > 8])
    assert api.train(api.upload(rows))["positive_class"] == flagged


@pytest.mark.parametrize("algorithm", ["linear", "grnn", "bp", "ga_bp", "ga_rbf"])
def test_classification_with_three_classes(api, algorithm):
    rows = table(90, band=lambda x, i: ("low", "middle", "top")[int(x / 3.34)])
    version = api.train(api.upload(rows), target="band", algorithm=algorithm)

    predictions = api.predict(version["model"], [{"x": 0.5}, {"x": 5}, {"x": 9.5}])["predictions"]

    assert version["metrics"]["log_loss"] < version["baseline"]["log_loss"]
    assert [prediction["value"] for prediction in predictions] == ["low", "middle", "top"]
    assert sum(predictions[0]["probabilities"].values()) == pytest.approx(1)


@sqlite_only
def test_a_versions_request_repeats_it_exactly(api, students):
    first = api.train(students, algorithm="bp", params={"hidden": 4}, seed=3)

    again = api.train(**first["request"])
    other = api.train(**first["request"] | {"seed": 4})

    assert again["artifact_sha256"] == first["artifact_sha256"] != other["artifact_sha256"]
    assert first["params"]["hidden"] == 4


def test_terms_are_stacked_under_one_set_of_headers(api):
    autumn = api.upload(table(20, 1, final=lambda x, i: 2 * x + i % 3))
    spring = api.upload(table(30, 2, exam=lambda x, i: 2 * x + i % 3))

    version = api.train([autumn, spring], columns={"EXAM": "final"})

    assert (version["dataset"], version["rows"]["trained"]) == ([autumn, spring], 50)
    problem(api.delete(f"/v1/datasets/{spring}"), 409, "dataset_in_use")
    problem(api.send_training([autumn, autumn]), 422, "duplicate_dataset")
    assert "exam2" in problem(api.send_training([autumn, spring], columns={"exam2": "final"}), 422)


@sqlite_only
@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"target": "finale"}, 422, "finale"),
        ({"features": ["height"]}, 422, "height"),
        ({"algorithm": "magic"}, 422, "magic"),
        ({"algorithm": "bp", "params": {"hidden": 10**9}}, 422, "hidden"),
        ({"algorithm": "grnn", "params": {"hidden": 3}}, 422, "hidden"),
        ({"model": "a/b"}, 422, "model"),
        ({"positive_class": []}, 422, "positive_class: Input should be a valid string"),
        ({"for_dataset": "absent"}, 404, "absent"),
    ],
)
def test_what_can_be_checked_at_once_is(api, students, fields, status, cause):
    assert cause in problem(api.send_training(students, **fields), status)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (table(final=lambda x, i: 7), "final"),
        (table(3, final=lambda x, i: x + i), "rows"),
        (table(final=lambda x, i: "rare" if i == 0 else "ab"[i % 2]), "rare"),
        (table(final=lambda x, i: None), "final"),
    ],
    ids=["constant", "too few", "class of one", "no target"],
)
def test_a_table_that_cant_be_learned_from_says_why_and_leaves_no_model(api, rows, cause):
    name = unique()
    response = api.send_training(api.upload(rows), model=name)

    if response.status_code == 202:
        detail = api.finish(response)["error"]["detail"]
    else:
        detail = problem(response, 422)
    assert cause in detail
    problem(api.get(f"/v1/models/{name}"), 404, "model_not_found")


def test_only_a_first_or_promoted_version_takes_production(api, students, model):
    assert api.train(students, model=model)["aliases"] == []
    assert api.predict(model)["version"] == 1

    job = api.finish(api.send_training(students, model=model, promote=True))

    assert job["result"] == {"model": model, "version": 3}
    assert api.predict(model)["version"] == 3
    assert ok(api.get(f"/v1/models/{model}"))["aliases"] == {"production": 3}
