import io

import numpy as np
import polars as pl
import pytest

from app.infra.errors import InvalidInputError
from app.infra.messages.wording import word
from app.predictors.training.folds import make_folds
from app.predictors.training.grouping import find_groups
from app.predictors.training.planning import check_training
from app.predictors.training.spec import TrainingSpec
from app.predictors.training.training_set import build_training_set
from tests.predictors.synthetic import codes_of, load, rows_of, students, table_of, train

CLASS = students(40)


@pytest.mark.parametrize(
    ("changes", "fields", "code"),
    [
        ({}, {"target": "finl"}, "unknown_column"),
        ({}, {"exclude": ["nope"]}, "unknown_column"),
        ({"final": [5] * 40}, {}, "constant_target"),
        ({"final": [1, 2, 3] + [np.nan] * 37}, {}, "too_few_rows"),
        ({"final": ["a", "b"] * 19 + ["a", "c"]}, {}, "class_too_small"),
        ({"final": ["a", "b"] * 20}, {"task": "regression"}, "target_not_numeric"),
        ({}, {"pass_mark": 500}, "constant_target"),
        ({}, {"target_range": (0, 20)}, "target_out_of_range"),
        ({}, {"pass_mark": 60, "positive_class": "maybe"}, "unknown_class"),
        ({}, {"threshold": 0.2}, "conflicting_options"),
        ({}, {"features": ["final"]}, "target_reused"),
        ({}, {"algorithm": "magic"}, "unknown_algorithm"),
        ({}, {"algorithm": "bp", "params": {"hidden": -1}}, "invalid_params"),
        ({}, {"validation": {"last_rows": 39}}, "too_few_rows"),
    ],
)
def test_bad_requests_are_refused_from_profiles_alone(changes, fields, code):
    table = table_of(CLASS | changes)
    with pytest.raises(InvalidInputError) as caught:
        check_training(TrainingSpec(**{"target": "final", **fields}), table.columns, 40)
    assert caught.value.code == code


def test_metrics_and_intervals_come_from_the_held_out_rows():
    columns = students(103)
    columns["final"][:4] = np.nan
    trained = train(columns, target=" FINAL")
    held_out = pl.read_parquet(io.BytesIO(trained.held_out))
    errors = np.sort((held_out["predicted"] - held_out["actual"]).abs().to_numpy())
    predictor, row = load(trained), rows_of(columns)[10]

    assert trained.report.rows.without_target == 4
    assert held_out["actual"].to_list() == columns["final"][held_out["row"].to_numpy()].tolist()
    assert trained.report.metrics["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert trained.report.importance[0].column == "midterm"
    for coverage, rank in [(0.55, 55), (0.9, 90), (0.99, 99)]:
        (answer,) = predictor.predict_rows([row], coverage=coverage)
        assert answer["interval"]["high"] - answer["value"] == pytest.approx(errors[rank - 1])
    (answer,) = predictor.predict_rows([row], coverage=0.995)
    assert answer["interval"] is None
    assert codes_of(answer["warnings"]) == ["no_interval"]


def test_the_same_seed_gives_the_same_bytes():
    assert train(CLASS).artifact == train(CLASS).artifact


@pytest.mark.parametrize("fields", [{}, {"pass_mark": 60}])
def test_shuffled_targets_seldom_claim_to_beat_the_baseline(fields):
    columns = students(50)
    rng = np.random.default_rng(0)
    runs = [
        train(columns | {"final": rng.permutation(columns["final"])}, **fields) for _ in range(20)
    ]
    honest = [run for run in runs if not run.report.beats_baseline]

    assert len(honest) >= 19
    assert "no_better_than_baseline" in codes_of(honest[0].report.notices)
    (answer,) = load(honest[0]).predict_rows(rows_of(columns)[:1])
    assert codes_of(answer["warnings"]) == ["no_better_than_baseline"]


@pytest.mark.parametrize("fields", [{}, {"id_column": "student_id"}])
def test_a_repeated_student_never_straddles_a_fold(fields):
    columns = students(90) | {"student_id": [f"S{i % 30:05}" for i in range(90)]}
    table, spec = table_of(columns), TrainingSpec(target="final", **fields)
    plan = check_training(spec, table.columns, 90)
    grouping, _ = find_groups(table, plan, build_training_set(table, plan))
    folds, _ = make_folds(spec, columns["final"][:, None], grouping, None)

    assert len(folds) == 13
    assert all(not set(fold.train % 30) & set(fold.test % 30) for fold in folds)


@pytest.mark.parametrize(
    "terms",
    [
        ["Fall 2023", "Spring 2024", "Fall 2024"],
        ["2023-2024 Fall", "2023-2024 Spring", "2024-2025 Fall"],
        ["Term 2", "Term 9", "Term 10"],
        [2021, 2022, 2023],
        ["Jan 2024", "Feb 2024", "Apr 2024"],
        ["Dec", "Jan", "Feb"],
        ["WS21/22", "SS22", "WS22/23"],
    ],
)
def test_cohorts_are_scored_in_time_order(terms):
    trained = train(students(60) | {"term": terms[::-1] * 20}, validation={"by_cohort": "term"})

    assert trained.report.rows.held_out == 40
    assert any(
        ", ".join(f"'{term}'" for term in terms) in word(notice)
        for notice in trained.report.notices
    )


def test_cohorts_whose_order_nothing_tells_are_refused():
    with pytest.raises(InvalidInputError, match="came first"):
        train(students(60) | {"term": ["Spring", "Fall"] * 30}, validation={"by_cohort": "term"})


def test_threshold_table_and_subgroups_match_the_held_out_rows():
    columns = students(150) | {"sex": ["X"] * 9 + ["F", "M", "M"] * 47}
    trained = train(columns, pass_mark=55, threshold=0.2, subgroups=["Sex"])
    report, rows = trained.report, pl.read_parquet(io.BytesIO(trained.held_out))
    flagged, failed = rows["probability:fail"].to_numpy() >= 0.2, columns["final"] < 55
    line = next(each for each in report.thresholds if each.threshold == 0.2)
    women, _, small = report.subgroups

    assert (line.caught, line.false_alarms) == ((flagged & failed).sum(), (flagged & ~failed).sum())
    assert report.metrics["recall"] == pytest.approx(flagged[failed].mean())
    own = np.array(columns["sex"]) == "F"
    assert women.metrics["miss_rate"] == pytest.approx(1 - flagged[failed & own].mean())
    assert (small.suppressed, small.rows, small.metrics) == (True, None, {})
    assert "sex" not in [feature.name for feature in report.features]


@pytest.mark.parametrize("midterm", [None, [np.nan] * 20, [70] + [np.nan] * 19, [0] * 20])
def test_for_dataset_drops_a_column_that_is_not_filled_yet(midterm):
    later = {name: values for name, values in students(20, 1).items() if name != "midterm"}
    future = table_of(later if midterm is None else later | {"midterm": midterm})
    report = train(CLASS, future=future).report

    assert [feature.name for feature in report.features] == ["school", "house", "shoe", "quiz"]


def test_grades_are_ranks_and_many_levels_have_a_bounded_width():
    columns = students(1200)
    grades = np.array(list("FDCBA"))[np.digitize(columns["quiz"], [45, 55, 65, 75])]
    columns |= {"lab": grades, "town": [f"town {i % 200}" for i in range(1200)]}
    predictor = load(train(columns, features=["lab", "town"]))

    assert predictor.features[0].levels == tuple("FDCBA")
    assert np.bincount(predictor.encoder.sources).tolist() == [1, 100]


@pytest.mark.parametrize("fields", [{}, {"pass_mark": 60}, {"validation": {"last_rows": 1}}])
def test_ten_rows_are_enough(fields):
    columns = students(10)
    trained = train(columns, algorithm="auto", **fields)

    assert "few_rows" in codes_of(trained.report.notices)
    assert len(load(trained).predict_rows(rows_of(columns), explain=True)) == 10


def test_a_table_pasted_twice_is_not_scored_on_its_own_answers():
    once = {name: values for name, values in students(60).items() if name != "student_id"}
    twice = {name: np.tile(values, 2) for name, values in once.items()}
    single, double = (train(each, algorithm="grnn").report for each in (once, twice))

    assert double.metrics["rmse"] > 0.85 * single.metrics["rmse"]
    assert "rows 61-120" in next(word(n) for n in double.notices if n.code == "repeated_rows")


def test_people_who_are_alike_by_chance_are_no_repeats():
    rng = np.random.default_rng(0)
    a, b, final = (rng.normal(12, 3, 400) + rng.normal(0, 0.6, (3, 400))).round()

    assert "repeated_rows" not in codes_of(train({"a": a, "b": b, "final": final}).report.notices)


@pytest.mark.parametrize(
    ("sizes", "shown"), [((1, 30, 40), 2), ((3, 12, 13), 1), ((6, 6, 30), 1), ((10, 11, 12), 3)]
)
def test_a_suppressed_groups_figures_cannot_be_had_by_subtraction(sizes, shown):
    columns = students(sum(sizes)) | {"sex": np.repeat(["X", "F", "M"], sizes)}
    groups = [g for g in train(columns, subgroups=["sex"]).report.subgroups if not g.suppressed]
    counted = [group.rows - group.rows_withheld for group in groups]

    assert len(groups) == shown
    assert min(counted) >= 10
    assert sum(sizes) - sum(counted) >= (0 if shown == 3 else 10)


def test_earlier_marks_still_flag_students_when_the_latest_are_missing():
    rng = np.random.default_rng(0)
    marks = (rng.normal(60, 12, (900, 1)) + rng.normal(0, 3, (900, 6)).cumsum(axis=1)).round()
    names = ["w1", "w2", "w3", "w4", "w5", "final"]
    then, final = dict(zip(names, marks[:400].T, strict=True)), marks[400:, -1]
    values, classes = load(train(then)), load(train(then, pass_mark=55))
    for known in (4, 3, 1, 0):
        rows = [
            dict.fromkeys(names[:5]) | dict(zip(names, row[:known], strict=False))
            for row in marks[400:].tolist()
        ]
        low, high = np.array([[*p["interval"].values()] for p in values.predict_rows(rows)]).T
        answers = classes.predict_rows(rows)
        flagged = np.array([answer["value"] == "fail" for answer in answers])

        assert 0.86 < np.mean((low <= final) & (final <= high)) < 0.97
        assert flagged[final < 55].mean() > 0.6 or known == 0
        assert "less_certain" in codes_of(answers[0]["warnings"])


@pytest.mark.parametrize(
    ("rows", "fields", "folds"),
    [
        (12, {}, 12),
        (60, {}, 15),
        (150, {}, 8),
        (201, {}, 5),
        (60, {"effort": "fast"}, 5),
        (60, {"pass_mark": 60}, 5),
        (60, {"validation": {"folds": 3}}, 3),
    ],
)
def test_a_number_in_a_small_table_gets_more_folds(rows, fields, folds):
    assert train(students(rows), **fields).report.validation.folds == folds
