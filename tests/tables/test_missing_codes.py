import pytest

from app.infra.messages.wording import word
from tests.predictors.synthetic import codes_of, load, students, table_of, train

MARKS = [41, 55, 58, 63, 67, 72, 80, 91, 48, 77]


@pytest.mark.parametrize("code", [999, -999, 9999, -99, -1, 999.9])
def test_a_code_far_from_the_other_values_is_missing_and_its_rows_are_named(code):
    columns = {"n": [5, 3, 8] * 4, "mark": [*MARKS[:3], code, *MARKS[3:], code]}
    table = table_of(columns)

    assert table.frame["mark"].drop_nulls().to_list() == MARKS
    assert "rows 4, 12" in next(word(n) for n in table.notices if n.code == "missing_codes")
    assert table_of(columns, keep_missing_codes=True).column("mark").missing == 0


@pytest.mark.parametrize(
    "values", [[*MARKS, 99], [*(10 * mark for mark in MARKS), 999], [*range(10), -1], [*MARKS, 950]]
)
def test_a_value_that_may_be_real_stays(values):
    assert table_of({"mark": values, "n": [5, 3] * 5 + [8]}).column("mark").missing == 0


def test_a_surveys_other_codes_go_with_it_but_not_alone():
    for codes, missing in (([97, 98, 99], 3), ([77, 88, 98], 0)):
        assert table_of({"q": [1, 2, 5, 4, 3] * 2 + codes}).column("q").missing == missing


def test_a_model_reads_a_code_as_it_reads_a_blank():
    row = {"school": "North", "house": "Red", "shoe": 40, "quiz": 61}
    coded, blank = load(train(students(100))).predict_rows(
        [row | {"midterm": m} for m in (999, None)]
    )

    assert coded == blank
    assert "missing_value" in codes_of(coded["warnings"])
