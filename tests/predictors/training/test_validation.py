"""The error that a version reports is the error that new rows get."""

import numpy as np
import pytest

from tests.predictors.synthetic import codes_of, load, rows_of, students, table_of, train


def used(report):
    return [feature.name for feature in report.features]


def dates(days):
    return (np.datetime64("2024-01-01") + days).astype(str)


@pytest.mark.parametrize("label", [lambda i: i + 1, lambda i: 5000 + 7 * i, "k{}".format, None])
def test_readings_of_one_sample_stay_together_whatever_names_them(label):
    rng = np.random.default_rng(0)
    samples = rng.permutation(120) // 3
    values = (rng.normal(50, 10, (40, 5))[samples] + rng.normal(0, 0.3, (120, 5))).round(2)
    columns = dict(zip(["a", "b", "c", "d", "final"], values.T, strict=True))
    columns |= {"v": [label(each) for each in samples]} if label else {}
    report = train(columns, algorithm="grnn").report

    assert used(report) == ["a", "b", "c", "d"]
    assert report.metrics["r2"] < 0.2


@pytest.mark.parametrize(
    ("samples", "readings", "inputs", "noise"),
    [(40, 3, 2, 0.02), (40, 3, 12, 0.1), (8, 15, 4, 0.05), (20, 60, 4, 0.1)],
)
def test_readings_without_a_name_are_found_and_a_plain_table_has_none(
    samples, readings, inputs, noise
):
    rng, shape = np.random.default_rng(0), (samples * readings, inputs + 1)
    clustered = rng.normal(size=(samples, inputs + 1)).repeat(readings, 0) + rng.normal(
        0, noise, shape
    )
    plain = rng.normal(size=(shape[0], 1)) + rng.normal(0, noise, shape)

    for values in (clustered, plain):
        columns = dict(zip([*"abcdefghijkl"[:inputs], "final"], values.round(3).T, strict=True))
        notices = codes_of(train(columns, include=[*columns][:-1]).report.notices)
        assert ("repeated_rows" in notices) == (values is clustered)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("slope", [-0.02, 0])
def test_intervals_hold_the_next_rows_with_drift_or_without(slope, seed):
    rng, days = np.random.default_rng(seed), np.arange(260) * 2
    x = rng.normal(10, 2, 260).round(1)
    y = (40 + 1.5 * x + slope * days + rng.normal(0, 1, 260)).round(1)
    trained = train({"day": dates(days[:220]), "x": x[:220], "final": y[:220]})
    answers = load(trained).predict_rows([{"x": each} for each in x[220:]])
    low, high = np.array([[*answer["interval"].values()] for answer in answers]).T

    assert trained.report.time_column == ("day" if slope else None)
    assert np.mean((low <= y[220:]) & (y[220:] <= high)) >= 0.8
    assert np.mean(high - low) < 8


def test_a_cohort_is_no_feature_and_its_latest_pass_rate_is_followed():
    columns, year = students(900), np.repeat([2022, 2023, 2024], 300)
    columns |= {"v": year, "final": columns["final"] - 6 * (year - 2022)}
    trained = train(columns, pass_mark=50)
    answers = load(trained).predict_rows(rows_of(columns)[600:])

    assert "v" not in used(trained.report)
    assert trained.report.validation.by_cohort == "v"
    chance = np.mean([answer["probabilities"]["fail"] for answer in answers])
    assert chance == pytest.approx(np.mean(columns["final"][600:] < 50), abs=0.05)


@pytest.mark.parametrize("effect", [0, -0.3])
def test_a_date_is_a_feature_if_it_helps_and_this_term_has_it(effect):
    def cohort(seed):
        columns, days = students(150, seed), np.random.default_rng(seed + 9).integers(0, 60, 150)
        return columns | {"enrolled": dates(days), "final": columns["final"] + effect * days}

    trained = train(cohort(0), future=table_of(cohort(1)))

    assert ("enrolled" in used(trained.report)) == bool(effect)


@pytest.mark.parametrize("seed", range(8))
def test_a_total_of_marks_that_both_terms_have_is_not_still_running(seed):
    def term(n, seed):
        rng = np.random.default_rng(seed)
        a, b, c, final = (rng.normal(62, 12, n) + rng.normal(0, 8, (4, n))).round()
        return {"a": a, "b": b, "c": c, "Semester 1 total": a + b + c, "final": final}

    assert not train(term(60, seed), future=table_of(term(30, seed + 9))).report.excluded


def test_a_column_that_is_too_good_is_named_until_something_settles_it():
    columns = students(150)
    columns["z"] = (columns["final"] + np.random.default_rng(1).normal(0, 1.2, 150)).round(1)
    del columns["midterm"]
    (doubt,) = [each for each in train(columns).report.notices if each.code == "too_good"]
    without = train(columns, exclude=["z"]).report.metrics["mae"]

    assert doubt.facts["columns"] == ["z"]
    assert doubt.facts["without"] == pytest.approx(without, rel=0.02)
    for fields in ({"include": ["z"]}, {"future": table_of(columns)}):
        report = train(columns, **fields).report
        assert "z" in used(report) and "too_good" not in codes_of(report.notices)
