import csv
import io
from pathlib import Path

import numpy as np
import pytest

from app.recipes.library import list_recipes
from app.settings import Settings
from tests.deployment import ok, problem, sqlite_only

pytestmark = sqlite_only

RECIPES = {recipe.name: recipe for recipe in list_recipes(Settings())}
FROM_RECIPE = {"target": None, "algorithm": None}
APPLICANT = {"major_score": 85, "maths_score": 87, "gaokao_margin": 12}
HURDLES = {"key_university": "yes", "other_province": "是", "other_major": "no", "popular_major": 0}


def example(api, name, language="en"):
    """The recipe's example under the headers of its template."""
    header = api.get(f"/v1/recipes/{name}/template", params={"language": language}).content
    return header + api.get(f"/v1/recipes/{name}/example").content.partition(b"\n")[2]


def train(api, name, language="en", **fields):
    return api.train(api.upload(example(api, name, language)), **FROM_RECIPE | fields, recipe=name)


def test_the_four_papers_are_listed(api):
    listed = {item["name"]: item for item in ok(api.get("/v1/recipes"))["items"]}

    assert {name: len(item["inputs"]) for name, item in listed.items()} == {
        "cement-strength": 8,
        "postgraduate-admission": 5,
        "writing-score": 12,
        "yarn-output": 0,
    }
    assert ok(api.get("/v1/recipes/yarn-output")) == listed["yarn-output"]
    problem(api.get("/v1/recipes/absent"), 404, "recipe_not_found")


@pytest.mark.parametrize("name", RECIPES)
def test_a_template_has_the_columns_of_its_example(api, name):
    template = api.get(f"/v1/recipes/{name}/template").content
    stored = (Path(__file__).parents[2] / "examples" / RECIPES[name].example).read_text()

    assert template.decode("utf-8-sig").splitlines() == stored.splitlines()[:1]


@pytest.mark.parametrize("faithful", [False, True])
@pytest.mark.parametrize("name", RECIPES)
def test_chinese_and_english_headers_give_the_same_model(api, name, faithful):
    english = train(api, name, faithful=faithful)
    chinese = train(api, name, "zh", faithful=faithful)

    recipe = RECIPES[name]
    assert english["algorithm"] == recipe.request["algorithm"]
    assert not chinese["target"].isascii()
    assert english["metrics"] == chinese["metrics"]
    if faithful:
        assert english["params"].items() >= recipe.faithful[english["algorithm"]].items()
    elif recipe.inputs:
        assert english["beats_baseline"]


def test_writing_score_drops_careless_records_and_has_the_papers_comparison(api):
    version = train(api, "writing-score", faithful=True, algorithm="bp", params={"epochs": 50})

    assert version["rows"] == {"trained": 120, "held_out": 120, "without_target": 0, "dropped": 2}
    assert (version["params"]["hidden"], version["params"]["epochs"]) == (15, 50)


def test_admission_takes_raw_answers_or_ready_scores(api):
    model = train(api, "postgraduate-admission", faithful=True)["model"]
    rows = [
        {**APPLICANT, "english": "CET-6", **HURDLES},
        {**APPLICANT, "英语成绩": "六级", "报考因素": 80},
        {**APPLICANT, "english": 90, "application_factor": 80},
        {**APPLICANT, "english": "none", "application_factor": 80},
        {**APPLICANT, "english": 60, "application_factor": 80},
    ]

    chances = [p["probabilities"]["success"] for p in api.predict(model, rows)["predictions"]]

    assert chances == pytest.approx([chances[0]] * 3 + [chances[3]] * 2)
    assert chances[0] > chances[3]
    wrong = api.send_rows(model, [{**rows[2], "english": "IELTS"}])
    assert "CET-6" in problem(wrong, 422)


def test_admission_learns_the_same_from_ready_scores(api):
    text = example(api, "postgraduate-admission").decode("utf-8-sig")
    ready = [
        {
            **{name: float(row[name]) for name in APPLICANT},
            "english": {"CET-6": 90, "CET-4": 75, "none": 60}[row["english"]],
            "application_factor": 100 - 10 * sum(row[name] == "yes" for name in HURDLES),
            "result": row["result"],
            "student_id": row["student_id"],
        }
        for row in csv.DictReader(io.StringIO(text))
    ]
    fields = {"recipe": "postgraduate-admission", "target": None, "algorithm": "linear"}

    from_answers = api.train(api.upload(text.encode()), **fields)
    from_scores = api.train(api.upload(ready), **fields)

    assert from_scores["metrics"] == from_answers["metrics"]


def test_the_faithful_admission_network_has_43_weights(api):
    model = train(api, "postgraduate-admission", faithful=True)["model"]

    artifact = api.get(f"/v1/models/{model}/versions/1/artifact").content

    with np.load(io.BytesIO(artifact)) as arrays:
        sizes = {name: arrays[name].size for name in arrays.files if "." in name[:-5]}
    assert sum(size for name, size in sizes.items() if "weights" in name or "bias" in name) >= 43


def test_faithful_alone_takes_the_paper_on_the_algorithm(api, students):
    version = api.train(students, algorithm="grnn", faithful=True)

    assert version["params"]["spread"] == [0.3, 0.4, 0.5, 0.7, 1.0]
    assert "recipe" in problem(api.send_training(students, algorithm="bp", faithful=True), 422)
    problem(api.send_training(students, faithful=True), 422, "no_faithful_settings")


def test_a_table_without_the_recipes_columns_is_told_which(api, students):
    fields = {"recipe": "cement-strength", "algorithm": None}

    assert "strength_28d" in problem(api.send_training(students, target=None, **fields), 422)
    assert "fineness" in problem(api.send_training(students, **fields), 422)
    assert "target" in problem(api.send_training(students, target=None), 422)


def test_a_new_recipe_needs_no_code(deployment, tmp_path):
    (tmp_path / "finals.toml").write_text(
        'title = "Finals"\ndescription = "From the midterm."\n'
        'target = { name = "exam", headers = ["final"] }\n'
        'inputs = [{ name = "midterm" }, { name = "tutoring", answers = { yes = 1, no = 0 } }]\n'
        '[request]\nalgorithm = "bp"\nparams = { hidden = 3 }\npass_mark = 60\n'
    )
    api = deployment.serve(recipes_dir=tmp_path)

    version = api.train(api.upload(), recipe="finals", **FROM_RECIPE)

    assert (version["params"]["hidden"], version["classes"]) == (3, ["fail", "pass"])
    assert [feature["name"] for feature in version["features"]] == ["midterm", "tutoring"]
    (tmp_path / "finals.toml").write_text("title = 3")
    assert "finals.toml" in problem(api.get("/v1/recipes/finals"), 422, "invalid_recipe")
