import numpy as np
import pytest

from app.infra.errors import InvalidInputError
from app.predictors.artifact import Artifact
from app.predictors.inference.scoring import in_words, score_table
from app.predictors.inputs.coding import Coding
from app.predictors.quality.evaluation import evaluate
from tests.predictors.synthetic import codes_of, load, rows_of, students, table_of, train

ROW = {"school": "North", "house": "Red", "shoe": 40, "quiz": 61, "midterm": 58.5}


@pytest.fixture(scope="module")
def trained():
    return train(students(400), id_column="student_id", target_range=(0, 110))


@pytest.fixture(scope="module")
def scores(trained):
    return load(trained)


@pytest.fixture(scope="module")
def passes():
    return load(train(students(400), pass_mark=55))


def test_spelling_and_extra_keys_change_nothing(scores):
    typed = {
        "SCHOOL ": " north",
        "House": "red",
        "shoe": "４０",
        "quiz": "61",
        "Midterm": "58.5",
        "x": [],
    }
    plain, loose = scores.predict_rows([ROW | {"student_id": 7}, typed | {"Student_ID": "007"}])

    assert (plain.pop("id"), loose.pop("id")) == ("7", "007")
    assert loose["value"] == pytest.approx(plain["value"])
    assert set(plain) == set(loose) == {"value", "interval"}


@pytest.mark.parametrize("cell", ["high", float("nan"), float("inf"), 1e40, 10**400, [1], "1,234"])
def test_a_bad_cell_is_named(scores, cell):
    with pytest.raises(InvalidInputError, match="Row 2, column 'quiz'"):
        scores.predict_rows([ROW, ROW | {"quiz": cell}])


@pytest.mark.parametrize("cell", [True, False, 3, 2.5])
def test_packed_rows_mean_what_the_cell_rules_say(scores, cell):
    packed = ROW | {"quiz": cell}
    codes = scores.reader.read([packed, {key.upper(): value for key, value in packed.items()}])

    assert codes[0].tolist() == codes[1].tolist()


def test_an_absent_feature_is_named(scores):
    with pytest.raises(InvalidInputError, match=r"Row 1 lacks 'midterm'.*for_dataset"):
        scores.predict_rows([{key: ROW[key] for key in list(ROW)[:-1]}])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"quiz": 1e20}, "out_of_range"),
        ({"house": "?!"}, "unseen_category"),
        ({"shoe": None}, "missing_value"),
    ],
)
def test_unfamiliar_cells_get_an_answer_and_a_warning(scores, change, code):
    (answer,) = scores.predict_rows([ROW | change])

    assert codes_of(answer["warnings"]) == [code]
    assert 0 <= answer["interval"]["low"] <= answer["value"] <= answer["interval"]["high"] <= 110


@pytest.mark.parametrize(
    "gone", [[], ["midterm"], ["midterm", "quiz"], ["school", "quiz"], list(ROW)]
)
def test_answers_stay_honest_without_features(scores, passes, gone):
    columns = students(2000, 1)
    rows, truth = [row | dict.fromkeys(gone) for row in rows_of(columns)], columns["final"]
    answers = scores.predict_rows(rows)
    low, high = np.array([list(answer["interval"].values()) for answer in answers]).T
    risk = np.array([answer["probabilities"]["fail"] for answer in passes.predict_rows(rows)])

    assert 0.86 <= np.mean((low <= truth) & (truth <= high)) <= 0.97
    assert risk.mean() == pytest.approx(np.mean(truth < 55), abs=0.07)
    if "midterm" in gone:
        assert "for_dataset" in answers[0]["warnings"][-1]["message"]


@pytest.mark.parametrize("change", [{}, {"midterm": None}, {"school": "West", "quiz": 900}])
def test_reasons_add_up_to_what_is_served(scores, passes, change):
    (value,), (label,) = (p.predict_rows([ROW | change], explain=True) for p in (scores, passes))

    for answer, served in ((value, value["value"]), (label, label["probabilities"]["fail"])):
        reasons = answer["explanation"]
        assert list(reasons["contributions"]) == list(ROW)
        assert reasons["base"] + sum(reasons["contributions"].values()) == pytest.approx(
            served, abs=1e-10
        )
    assert label["explanation"]["class"] == "fail"


def test_rows_tables_and_tensors_agree():
    predictor = load(train(students(60), features=["quiz", "midterm"]))
    columns = students(30, 1)
    by_rows = [answer["value"] for answer in predictor.predict_rows(rows_of(columns))]
    tensor = predictor.reader.read_matrix(np.column_stack([columns["quiz"], columns["midterm"]]))

    assert score_table(predictor, table_of(columns)).frame["value"].to_list() == by_rows
    assert predictor.score(tensor).outputs[:, 0].tolist() == by_rows


def test_a_bad_row_of_a_table_does_not_stop_the_rest(passes):
    columns = students(40, 1)
    columns["quiz"] = np.array(["absent?!", None, *columns["quiz"][2:].tolist()], dtype=object)
    frame = in_words(score_table(passes, table_of(columns), explain=True).frame)
    answers = passes.predict_rows(rows_of(columns)[1:])

    assert "'quiz'" in frame["error"][0]
    assert frame["value"].to_list() == [None] + [answer["value"] for answer in answers]
    assert frame["warnings"][1].to_list() == answers[0]["warnings"]
    assert frame["reason_1"].drop_nulls().mode()[0] == "midterm"


def test_a_wholly_empty_feature_names_for_dataset(scores):
    with pytest.raises(InvalidInputError, match=r"'midterm'.*for_dataset"):
        score_table(scores, table_of(students(20, 1) | {"midterm": [np.nan] * 20}))


def test_an_evaluation_sets_trained_rows_apart_and_sees_drift(trained, scores):
    old, new = students(400), students(200, 1)
    new["shoe"] = new["shoe"] + 3
    both = {name: np.concatenate([old[name][:50], new[name]]) for name in old}
    result = evaluate(Artifact.from_bytes(trained.artifact), table_of(both))
    errors = [answer["value"] for answer in scores.predict_rows(rows_of(new))] - new["final"]

    assert (result.rows, result.rows_trained_on) == (200, 50)
    assert result.performance.metrics["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert 0.82 < result.coverage < 0.96
    assert [each.column for each in result.drift if each.drifted] == ["shoe"]


def test_new_rows_that_merely_look_like_trained_ones_are_scored():
    def coarse(seed):
        columns = students(200, seed)
        return {
            "school": columns["school"],
            "house": columns["house"],
            "final": columns["final"] > 60,
        }

    result = evaluate(Artifact.from_bytes(train(coarse(0)).artifact), table_of(coarse(1)))

    assert (result.rows, result.rows_trained_on) == (200, 0)


def test_a_coding_takes_raw_answers_or_ready_scores():
    hurdles = [{"name": "new field", "headers": ["跨专业"]}, {"name": "new city"}]
    english = {
        "name": "english",
        "headers": ["英语"],
        "answers": {"CET-6": 90, "CET-4": 75, "none": 60},
    }
    factor = {"name": "factor", "deduction": {"start": 100, "step": 10, "columns": hurdles}}
    rng = np.random.default_rng(0)
    columns = {
        "英语": rng.choice(["CET-6", "CET-4", "none"], 40),
        "跨专业": rng.choice(["是", "否"], 40),
        "new city": rng.choice(["yes", "no"], 40),
        "final": rng.normal(300, 20, 40).round(),
    }
    predictor = load(train(columns, coding=Coding(inputs=[english, factor])))
    raw = {"英语": "cet-6", "跨专业": True, "New City": "yes"}
    by_table = score_table(predictor, table_of(columns)).frame["value"].to_list()

    assert predictor.reader.read([raw, {"english": 90, "factor": 80}]).tolist() == [[90, 80]] * 2
    assert by_table == pytest.approx([a["value"] for a in predictor.predict_rows(rows_of(columns))])
    with pytest.raises(InvalidInputError, match="CET-6"):
        predictor.predict_rows([raw | {"英语": "IELTS"}])


def test_a_coding_drops_all_zero_and_all_full_mark_rows():
    columns = students(30)
    columns["quiz"][:3], columns["midterm"][:3] = [0, 100, 100], [0, 100, 50]
    inputs = [{"name": name, "full_mark": 100} for name in ("quiz", "midterm")]
    coding = Coding(inputs=inputs, drop_all_zero=True, drop_all_full_marks=True)
    rows = train(columns, coding=coding).report.rows

    assert (rows.trained, rows.dropped) == (28, 2)
