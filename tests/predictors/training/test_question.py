"""What words must settle: the bad outcome, and which columns say who someone is."""

import pytest

from app.predictors.training.bad_outcome import find_bad_outcome
from app.predictors.training.cohorts import is_cohort
from app.predictors.training.traits import is_protected
from tests.predictors.synthetic import table_of


def column_of(header, values):
    return table_of({"mark": range(len(values) * 6), header: values * 6}).column(header)


@pytest.mark.parametrize(
    ("header", "labels", "bad"),
    [
        ("passed", ["yes", "no"], "no"),
        ("dropped out", ["yes", "no"], "yes"),
        ("did not pass", ["1", "0"], "1"),
        ("Passed or not", ["true", "false"], "false"),
        ("是否及格", ["是", "否"], "否"),
        ("x", ["P", "F"], "F"),
        ("x", ["Dropout", "Enrolled", "Graduate"], "Dropout"),
        ("x", ["上岸", "未上岸"], "未上岸"),
        ("x", ["bestanden", "nicht bestanden"], "nicht bestanden"),
        ("x", ["Aprobado", "Suspenso"], "Suspenso"),
        ("result", ["Above", "Below", "Expected"], "Below"),
        ("risk", ["low", "medium", "high"], "high"),
        ("grade", ["A", "B", "C"], "C"),
        ("Aprovado no exame", ["sim", "não"], "não"),
        ("无机化学有无挂科", ["有", "无"], "有"),
        ("defect_free", ["yes", "no"], "no"),
        ("x", ["kein Risiko", "Risiko"], "Risiko"),
        ("x", ["Fail", "Low Pass", "Pass", "High Pass"], "Fail"),
        ("attainment", ["Well below", "Below", "Expected"], "Well below"),
        ("Pass/No Pass", ["1", "0"], None),
        ("below_pass", ["yes", "no"], None),
        ("not expected to pass", ["yes", "no"], None),
        ("Stress score", ["Low", "High"], None),
        ("stream", ["A", "B", "C"], None),
        ("x", ["low", "medium", "high"], None),
        ("x", ["yes", "no"], None),
        ("pass/fail", ["1", "0"], None),
        ("x", ["Fail", "Withdrawn", "Pass"], None),
    ],
)
def test_the_bad_outcome_is_the_one_that_the_words_tell_in_any_order(header, labels, bad):
    assert find_bad_outcome(header, labels) == find_bad_outcome(header, labels[::-1]) == bad


@pytest.mark.parametrize(
    ("header", "values", "is_trait"),
    [
        ("Geschlecht", ["x", "y"], True),
        ("v7", ["男", "女"], True),
        ("Gender", [0, 1], True),
        ("free school meals", ["Y", "N"], True),
        ("Religion", [41, 55, 58, 63, 67, 72, 80, 91], False),
        ("is_female", [0, 1], True),
        ("Gender Studies quiz", [0, 4, 7, 10], False),
        ("Sleep deprivation", [0, 1, 2, 3], False),
        ("day", ["M", "W", "F"], False),
        ("set", ["F", "M", "A", "B"], False),
        ("Sussex test", ["early", "late"], False),
    ],
)
def test_a_trait_is_told_by_its_header_or_its_levels(header, values, is_trait):
    assert is_protected(column_of(header, values)) == is_trait


@pytest.mark.parametrize(
    ("header", "values", "is_one"),
    [
        ("v1", [2022, 2023, 2024], True),
        ("v1", ["2013B", "2013J", "2014B"], True),
        ("v1", ["22/23", "23/24"], True),
        ("Semester", ["WS21/22", "SS22"], True),
        ("學年度", [111, 112], True),
        ("v1", [20240105, 20240311, 20240922], True),
        ("water intake", [1, 2, 3], False),
        ("year of birth", [2008, 2009, 2010], False),
        ("density", [1995, 2040, 2071], False),
        ("year", [7, 8, 9], False),
    ],
)
def test_a_cohort_is_a_run_of_years(header, values, is_one):
    assert is_cohort(column_of(header, values)) == is_one
