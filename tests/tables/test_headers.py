import pytest

from app.infra.errors import InvalidInputError
from app.infra.messages.wording import word
from app.tables.headers import find_column, match_headers
from app.tables.row_lists import row_list


def test_names_match_whatever_their_case_spacing_and_unicode_form():
    assert find_column(["Final  Exam", "Café"], " final exam") == "Final  Exam"
    assert find_column(["Café", "G3"], "CAFE\u0301") == "Café"
    assert find_column(["Café", "G3"], "Ｇ３") == "G3"


def test_an_unknown_column_gets_a_suggestion():
    with pytest.raises(InvalidInputError, match="Did you mean 'absences'"):
        find_column(["age", "absences"], "absenses")


def test_next_terms_headers_match_with_a_notice():
    wanted = ["Quiz 1 (9002)", "Labs [Total Pts: 400 Score] |70003", "study_time", "Section"]
    headers = ["section", "Study Time", "Labs [Total Pts: 400 Score] |81", "Quiz 1 (9517)"]

    match = match_headers(wanted, headers, None)

    assert list(match.found.values()) == headers[::-1]
    assert "'Quiz 1 (9517)' as 'Quiz 1 (9002)'" in word(match.notices[0])


@pytest.mark.parametrize(
    ("wanted", "headers"),
    [
        ("Quiz (9002)", ["Quiz (9517)", "Quiz (9518)"]),
        ("Quiz 1", ["Quiz 2"]),
        ("Quiz (1)", ["Quiz (2)"]),
        ("Quiz 1.1", ["Quiz 11"]),
        ("Score (%)", ["Score"]),
        ("Labs [Total Pts: 400 Score] |70003", ["Labs [Total Pts: 100 Score] |81"]),
    ],
)
def test_a_doubtful_header_is_only_suggested(wanted, headers):
    match = match_headers([wanted], headers, None)

    assert (match.found, match.missing) == ({}, [wanted])
    assert match.suggestions == {headers[0]: wanted}


def test_a_mapping_comes_before_names():
    match = match_headers(["G1", "G2"], ["G1", "G2", "Autumn"], {"autumn": "g1", "G1": "G2"})
    assert match.found == {"G1": "Autumn", "G2": "G1"}


def test_a_mapping_must_be_one_to_one_from_real_headers():
    with pytest.raises(InvalidInputError, match="two headers"):
        match_headers(["G1"], ["a", "b"], {"a": "G1", "b": "G1"})
    with pytest.raises(InvalidInputError, match="no column 'c'"):
        match_headers(["G1"], ["a", "b"], {"c": "G1"})


def test_lists_of_rows_stay_short():
    assert word(row_list([4])) == "row 4"
    assert word(row_list([1, 2, 5, 6, 7, 8, 20])) == "rows 1, 2, 5-8, 20"
    assert word(row_list(range(1, 2000, 2))).endswith("37, 39 and 980 more")


@pytest.mark.parametrize("header", ["Quiz 1 (9555)", "quiz_1", "QUIZ 1 (9002)"])
def test_a_request_finds_a_column_as_a_table_does(header):
    assert find_column(["Quiz 2 (9003)", header], "Quiz 1 (9002)") == header


def test_one_header_never_serves_two_columns():
    match = match_headers(["Quiz (9001)", "Quiz (9002)", "a b", "A B"], ["Quiz (9555)", "A B"])

    assert match.found == {"A B": "A B"}
