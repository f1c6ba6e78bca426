import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from app.infra.messages.wording import word
from app.predictors.training.planning import check_training
from app.predictors.training.screening.leaks import screen
from app.predictors.training.spec import TrainingSpec
from app.predictors.training.training_set import build_training_set
from app.tables.options import ReadOptions
from app.tables.reading import read_file
from tests.predictors.synthetic import SETTINGS, codes_of, table_of

EXPORTS = Path(__file__).parents[2] / "fixtures" / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))


def screened(table, target="exam", **fields):
    spec = TrainingSpec(target=target, **fields)
    plan = check_training(spec, table.columns, table.row_count)
    return screen(table, plan, build_training_set(table, plan), None)


def leaks(sample):
    codes = ("determines_target", "total", "total_by_header")
    return {each.column for each in sample.excluded if each.code in codes}


def gradebook(n, items, seed):
    """Marks out of 100 that share an ability; `exam` is the last."""
    rng = np.random.default_rng(seed)
    marks = (rng.normal(65, 10, (n, 1)) + rng.normal(0, 6, (n, items + 1))).round()
    return rng, marks, [f"item {j}" for j in range(items)] + ["exam"]


@pytest.mark.parametrize("name", EXPECTED)
def test_school_exports_lose_their_leaks_and_nothing_else(name):
    expected = EXPECTED[name]
    sample = screened(read_file(EXPORTS / name, ReadOptions(), SETTINGS), expected["target"])

    assert set(expected["leaks_target"]) <= {each.column for each in sample.excluded}
    assert leaks(sample) <= set(expected["leaks_target"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("blanks", ["none", "zero", "excused", "lost", "overridden"])
@pytest.mark.parametrize(("n", "items"), [(40, 4), (200, 12)])
def test_a_total_is_found_however_it_treats_blanks(n, items, blanks, seed):
    rng, marks, names = gradebook(n, items, seed)
    weights = np.append(rng.uniform(1, 2, items), items / 2)
    blank = rng.random(marks.shape) < (0 if blanks in ("none", "overridden") else 0.08)
    blank[:, -1] = False
    counted = weights * (~blank if blanks in ("zero", "excused") else np.ones(marks.shape))
    total = (marks * counted).sum(axis=1) / (
        counted.sum(1) if blanks == "excused" else weights.sum()
    )
    if blanks == "overridden":
        total[: n // 40] += 5
    columns = dict(zip(names, np.where(blank, np.nan, marks).T, strict=True))

    assert leaks(screened(table_of(columns | {"z": total.round(1)}))) == {"z"}


@pytest.mark.parametrize("seed", range(6))
def test_a_total_dominated_by_blanks_counted_as_zero_is_found(seed):
    rng, marks, names = gradebook(30, 4, seed)
    marks[:, :-1][rng.random((30, 4)) < 0.25] = np.nan
    columns = dict(zip(names, marks.T, strict=True)) | {"z": np.nansum(marks, axis=1)}

    assert leaks(screened(table_of(columns))) == {"z"}


def test_two_totals_and_a_letter_of_one_all_go_even_if_a_part_is_excluded():
    _, marks, names = gradebook(80, 3, 0)
    mean = (marks @ [0.1, 0.2, 0.2, 0.5]).round(1)
    letter = np.array(list("FDCBA"))[np.digitize(mean, [55, 62, 70, 78])]
    columns = dict(zip(names, marks.T, strict=True)) | {"p": marks.sum(1), "q": mean, "r": letter}

    assert leaks(screened(table_of(columns), exclude=["item 0"])) == {"p", "q", "r"}


@pytest.mark.parametrize("seed", range(3))
def test_more_columns_than_rows(seed):
    rng, marks, names = gradebook(30, 80, seed)
    columns = dict(zip(names, marks.T, strict=True))
    columns |= {"few": marks[:, [3, 9, -1]].sum(axis=1), "all": marks.sum(axis=1)}
    columns["Course total"] = (marks @ rng.dirichlet([1] * 80 + [20])).round(1)

    assert leaks(screened(table_of(columns))) == {"few", "all", "Course total"}


@pytest.mark.parametrize("n", [12, 30, 300])
def test_strong_honest_marks_on_a_coarse_scale_stay(n):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        marks = (rng.normal(12, 3, (n, 1)) + rng.normal(0, 0.8, (n, 3))).round()
        sample = screened(table_of(dict(zip(["a", "b", "exam"], marks.T, strict=True))))
        assert not leaks(sample)


def test_a_score_behind_a_class_goes_unless_alone_named_or_down_to_luck():
    _, marks, _ = gradebook(60, 2, 1)
    a, b, score = marks.T
    columns = {"a": a, "b": b, "score": score, "z": a + b + score, "exam": score >= 64}

    assert leaks(screened(table_of(columns))) == {"score", "z"}
    assert not leaks(screened(table_of({"score": score, "exam": score >= 64})))
    named = screened(table_of(columns), features=["a", "score"])
    assert not leaks(named)
    assert "leak_kept" in codes_of(named.notices)
    few = {"a": a[:10], "score": score[:10], "exam": score[:10] > np.sort(score[:10])[2]}
    assert not leaks(screened(table_of(few)))


def test_a_mark_that_only_failing_students_have_goes():
    rng, marks, _ = gradebook(80, 1, 2)
    resit = np.where(marks[:, 1] < 60, rng.integers(40, 80, 80), np.nan)
    table = table_of({"a": marks[:, 0], "resit": resit, "exam": marks[:, 1]})

    assert leaks(screened(table, pass_mark=60)) == {"resit"}


@pytest.mark.parametrize("weights", [(0.4, 0.6), (2, -3)])
def test_a_target_computed_from_the_features_is_called_arithmetic(weights):
    a, b, c = np.random.default_rng(0).normal(60, 10, (3, 50)).round()
    sample = screened(
        table_of({"a": a, "b": b, "c": c, "exam": (weights @ np.array([a, b])).round(1)})
    )

    assert not leaks(sample)
    assert sample.notices[0].code == "target_is_arithmetic"
    assert "'a', 'b'." in word(sample.notices[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("quizzes", "dropped"), [([0, 1, 2, 3], 1), ([0, 2, 4, 5], 1), ([1, 2, 3, 4, 5], 2)]
)
def test_a_total_that_drops_the_lowest_quizzes_is_found(quizzes, dropped, seed):
    _, marks, names = gradebook(40, 6, seed)
    best = np.sort(marks[:, quizzes])[:, dropped:].mean(axis=1)
    total = 0.4 * best + 0.6 * np.delete(marks, quizzes, axis=1).mean(axis=1)
    columns = dict(zip(names, marks.T, strict=True)) | {"z": total.round(1)}

    assert leaks(screened(table_of(columns))) == {"z"}


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_proves_a_total_of_many_marks_that_share_weights(seed):
    rng, marks, _ = gradebook(24, 30, seed)
    marks[:, :30][rng.random((24, 30)) < 0.1] = np.nan
    names = [f"作业{j}" for j in range(20)] + [f"Quiz {j}" for j in range(10)] + ["exam"]
    means = [np.nanmean(part, axis=1) for part in np.split(marks, [20, 30], axis=1)]
    columns = dict(zip(names, marks.T, strict=True))
    columns |= {"z": np.dot([0.2, 0.3, 0.5], means).round(1), "Quiz average": means[1].round(1)}
    sample = screened(table_of(columns))

    assert leaks(sample) == {"z"}
    assert codes_of(sample.notices) == ["leaks_excluded"]


@pytest.mark.parametrize("n", [30, 200])
@pytest.mark.parametrize("header", ["总评", "Class rank", "Final Grade", "Course total"])
def test_a_titled_total_goes_though_no_exact_sum_can_show(header, n):
    rng, marks, names = gradebook(n, 3, 0)
    total = marks @ [0.1, 0.2, 0.2, 0.5]
    columns = dict(zip(names, marks.T, strict=True))
    columns[header] = {
        "总评": (0.9 * total + rng.normal(8, 1, n)).round(),  # with a part that the table lacks
        "Class rank": np.argsort(np.argsort(-total)) + 1,
        "Final Grade": np.array(list("FDCBA"))[np.digitize(total, [55, 62, 70, 78])],
        "Course total": total.round(1),
    }[header]
    if header == "Course total":
        columns["exam"] = np.digitize(columns["exam"], [57, 65, 73])
    task = "classification" if header == "Course total" else None

    assert leaks(screened(table_of(columns), task=task)) == {header}


@pytest.mark.parametrize("n", [14, 200])
def test_averages_without_the_target_stay_unremarked(n):
    _, marks, names = gradebook(n, 5, 0)
    columns = dict(zip(names[2:], marks.T[2:], strict=True))
    columns |= {"Homework average": marks[:, :2].mean(axis=1), "Total": marks[:, 2:5].sum(axis=1)}
    sample = screened(table_of(columns))

    assert not leaks(sample)
    assert not sample.notices


@pytest.mark.parametrize("seed", range(6))
def test_close_marks_in_a_small_class_still_train(seed):
    rng = np.random.default_rng(seed)
    a, b, c, exam = (rng.normal(66, 11, 24) + rng.normal(0, 1, (4, 24))).round()
    marks = {"a": a, "b": b, "c": c}

    assert not leaks(screened(table_of(marks | {"exam": exam}), pass_mark=66))
    assert screened(table_of(marks | {"exam": exam >= 66})).features
    credits = {"credits": 4 * (exam >= 66), "exam": exam}
    assert leaks(screened(table_of(marks | credits), pass_mark=66)) == {"credits"}


@pytest.mark.parametrize("standards", [np.linspace(0, 10, 20), [0, 5, 10, 20, 30, 40, 60, 80] * 3])
def test_a_noisy_calibration_keeps_its_standards_beside_other_features(standards):
    rng, n = np.random.default_rng(0), len(standards)
    reading = (np.multiply(standards, 0.2) + rng.normal(0, 0.01, n)).round(3)
    columns = {"standard": standards, "room": rng.normal(22, 1, n), "exam": reading}

    assert not leaks(screened(table_of(columns)))


def test_work_that_only_the_lowest_scorers_missed_stays():
    _, marks, names = gradebook(40, 2, 0)
    marks[:4, 1], marks[:4, 2] = np.nan, [3, 9, 0, 12]

    assert not leaks(screened(table_of(dict(zip(names, marks.T, strict=True)))))


def test_a_header_settles_a_hint_unless_a_roster_or_this_term_shows_otherwise():
    _, marks, _ = gradebook(40, 9, 3)
    table = table_of(
        {"n": [40] * 40, "a": marks[:, 0], "Total": marks[:, 1:9].mean(1), "exam": marks[:, 9]}
    )
    context, *rest = table.columns
    roster = replace(table, columns=[context.model_copy(update={"role": "context"}), *rest])

    assert leaks(screened(table)) == {"Total"}
    assert not leaks(screened(roster))
    assert not leaks(screened(table, known_columns=["a", "Total"]))
