import csv
import io
from pathlib import Path

import numpy as np
import pytest

from app.infra.settings import Settings
from app.services.recipes.library import read_recipes
from tests.deployment import ok, problem, sqlite_only

pytestmark = sqlite_only

RECIPES = {recipe.name: recipe for recipe in read_recipes(Settings())[0]}
FROM_RECIPE = {"target": None, "algorithm": None}
APPLICANT = {"major_score": 85, "maths_score": 87, "gaokao_margin": 12}
HURDLES = {"key_university": "yes", "other_province": "是", "other_major": "no", "popular_major": 0}
PRINTED = [
    (
        "cement-strength",
        "编号,细度（%）,比表面积（m2/kg）,SO3质量分数（%）,CaO质量分数（%）,快速抗压强度（强度1）,"
        "快速抗折强度（强度2）,1 d抗压强度（强度3）,1 d抗折强度（强度4）,水泥28 d强度值",
    ),
    (
        "writing-score",
        "學號,口語（X1）,聽力（X2）,詞匯（X3）,語法（X4）,閱讀（X5）,翻譯（X6）,學習動機（X7）,"
        "學習興趣（X8）,跨文化交際能力（X9）,寫作策略（X10）,語篇知識（X11）,英美文化知識（X12）,"
        "寫作成績（Y）",
    ),
    (
        "postgraduate-admission",
        "Student Number,Professional Course Score,Math Score,English Score,"
        "College Entrance Examination Scores,Key University,other-province,跨專業,報考熱門專業,"
        "Pubmed Results",
    ),
]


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
    stored = (Path(__file__).parents[3] / "examples" / RECIPES[name].example).read_text()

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


def test_the_faithful_admission_network_is_5_6_1_and_keeps_both_curves(api):
    version = train(api, "postgraduate-admission", faithful=True)
    address = f"/v1/models/{version['model']}/versions/1"

    with np.load(io.BytesIO(api.get(f"{address}/artifact").content)) as arrays:
        (first_layer,) = (arrays[name] for name in arrays if name.endswith("hidden_weights"))
    curves = ok(api.get(f"{address}/curves"))["curves"]

    assert (first_layer.shape, version["tuned"]["genes"]) == ((5, 6), 43)
    fitness, loss = curves["fitness_by_generation"], curves["loss_by_epoch"]
    assert (fitness["x"], loss["x"][0], loss["x"][-1]) == (list(range(51)), 0, 2000)
    # Backpropagation starts from the fittest individual: fitness is 1 / (1 + SSE) on 200 rows.
    assert 1 / (1 + 200 * loss["y"][0]) == pytest.approx(max(fitness["y"]), rel=1e-4)
    assert loss["y"][-1] == version["tuned"]["training_loss"] < loss["y"][0]


@pytest.mark.parametrize(
    ("success", "failure"),
    [("success", "failure"), ("1", "0"), ("Yes", "No"), ("成功", "失败"), ("录取", "未录取")],
)
def test_admission_flags_failure_although_it_is_the_commoner(api, success, failure):
    text = example(api, "postgraduate-admission").decode()
    assert text.count("failure") > text.count("success")
    dataset = api.upload(text.replace("success", success).replace("failure", failure).encode())

    version = api.train(dataset, recipe="postgraduate-admission", target=None)

    assert version["positive_class"] == failure


@pytest.mark.parametrize(("name", "header"), PRINTED)
def test_headers_as_the_papers_print_them_train_predict_and_evaluate(api, name, header):
    rows = example(api, name).partition(b"\n")[2]
    dataset = api.upload(f"{header}\n".encode() + rows)
    plain = train(api, name, algorithm="linear")

    printed = api.train(dataset, recipe=name, target=None)

    assert printed["metrics"] == plain["metrics"]
    row = ok(api.get(f"/v1/datasets/{dataset}/rows"))["items"][0]
    first, second = (api.predict(v["model"], [row])["predictions"][0] for v in (plain, printed))
    assert first.get("probabilities", first["value"]) == second.get(
        "probabilities", second["value"]
    )
    for call in ("batch-predictions", "evaluations"):
        job = api.post(f"/v1/models/{plain['model']}/{call}", json={"dataset": dataset})
        assert api.finish(job)["status"] == "succeeded"


@pytest.mark.parametrize(("name", "header"), PRINTED)
def test_stacked_terms_may_spell_their_headers_differently(api, name, header):
    english, *rows = example(api, name).decode().splitlines()
    terms = ([english, *rows[:50]], [header, *rows[50:]])
    datasets = [api.upload("\n".join(lines).encode()) for lines in terms]

    stacked = api.train(datasets, recipe=name, target=None)

    assert stacked["metrics"] == train(api, name, algorithm="linear")["metrics"]


def test_a_header_with_a_note_is_not_taken_for_an_input_that_has_its_own(api):
    rows = csv.DictReader(io.StringIO(example(api, "writing-score").decode("utf-8-sig")))
    dataset = api.upload([row | {"speaking (last year)": row["reading"]} for row in rows])
    features = ["speaking", "speaking (last year)"]

    version = api.train(dataset, recipe="writing-score", target=None, features=features)

    assert [feature["name"] for feature in version["features"]] == features


def test_faithful_alone_takes_the_paper_on_the_algorithm(api, students):
    version = api.train(students, algorithm="grnn", faithful=True)

    assert version["params"]["spread"] == [0.3, 0.4, 0.5, 0.7, 1.0]
    assert "recipe" in problem(api.send_training(students, algorithm="bp", faithful=True), 422)
    problem(api.send_training(students, faithful=True), 422, "no_faithful_settings")


def test_the_exam_papers_settings_also_learn_a_number(api, students):
    version = api.train(students, algorithm="ga_bp", faithful=True)

    assert version["metrics"]["rmse"] < 0.6 * version["baseline"]["rmse"]


def test_a_pass_mark_turns_a_recipes_score_into_classes(api):
    assert train(api, "writing-score", pass_mark=6.5)["classes"] == ["fail", "pass"]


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
    (tmp_path / "folder.toml").mkdir()
    listed = ok(api.get("/v1/recipes"))
    assert [recipe["name"] for recipe in listed["items"]] == list(RECIPES)
    assert [each["message"].split()[2] for each in listed["notices"]] == [
        "finals.toml",
        "folder.toml",
    ]
