from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.tables.cells import CellError, read_label, read_number
from app.tables.labels import read_labels
from app.tables.options import ReadOptions
from app.tables.reading import read_rows

NUMBERS = {
    "12": 12, " 12.5 ": 12.5, "12,5": 12.5, "1,234.5": 1234.5, "1.234,5": 1234.5, "1.234": 1.234,
    "1 234,5": 1234.5, "1\u202f234": 1234, "1'234.5": 1234.5, "12,34,567": 1234567, "0,125": 0.125,
    "1,234,567": 1234567, "85.00 %": 85, "８５．５": 85.5, "−3": -3, "(8.75)": -8.75,
    "8.75-": -8.75,
    "$1,250.50": 1250.5, "-$5": -5, "85分": 85, "1.5E+3": 1500, '="007"': 7, "'12": 12,
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_numbers_as_people_write_them(text, value):
    assert read_number(text) == value


@pytest.mark.parametrize("cell", [None, "", " ", "缺考", "缓考", "EX", "-", "N/A", "na", "#DIV/0!"])
def test_a_marker_is_missing_and_never_zero(cell):
    assert read_number(cell) is None


@pytest.mark.parametrize(
    "cell",
    ["good", "1,234", "1_0", "1.2.3", "12-15", "8/10", "10²", "--5", "NaN", "inf", "1e400", "<5",
     "90 min",
     float("nan"), float("inf"), 1e200, 10**400, [1], {"a": 1}],
    ids=lambda cell: str(cell)[:8],
)  # fmt: skip
def test_what_is_not_one_finite_number_is_an_error(cell):
    with pytest.raises(CellError):
        read_number(cell)


@pytest.mark.parametrize(
    ("cell", "label"),
    [(3.0, "3"), (3, "3"), ("3.0", "3"), (2.5, "2.5"), (True, "true"), ("TRUE", "true"),
     ("007\t", "007"), ('="007"', "007"), ("NA", "NA"), ("None", "None"), ("Nan", "Nan"),
     ("e\u0301", "é"), ("a\ud800", "a"), ("#N/A", None), (" ", None)],
    ids=ascii,
)  # fmt: skip
def test_labels(cell, label):
    assert read_label(cell) == label


PIECES = [*"a0 .-'=\"/é\u0301\xa0\x00缺", "n/a", "NULL", "True", "nan", ".0", "#N/A"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=40))
def test_a_whole_column_is_read_as_its_cells_are(texts):
    column = pl.Series(texts, dtype=pl.String)
    assert read_labels(column).to_list() == [read_label(text) for text in texts]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("0123456789.,' -+()%e$", max_size=9))
def test_any_text_gives_a_finite_number_or_a_cell_error(text):
    try:
        number = read_number(text)
    except CellError:
        return
    assert number is None or abs(number) <= 1e30


WRITTEN = st.tuples(
    st.sampled_from(["", "-"]),
    st.sampled_from(["7", "25.500", "1,250", "7,5", "7.5", "1.234,5", "1,234.5", "0.125", "1 200"]),
    st.sampled_from(["", "", " kg", "%", " g"]),
).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(WRITTEN, min_size=1, max_size=8))
def test_a_column_of_numbers_is_read_as_its_cells_are_in_its_format(texts):
    try:
        table = read_rows([{"x": t} for t in texts], ReadOptions(types={"x": "number"}), Settings())
    except InvalidInputError as error:
        assert error.code == "ambiguous_number"
        return

    def alone(text):
        with suppress(CellError):
            return read_number(text, table.column("x").number_format)

    assert table.frame["x"].to_list() == list(map(alone, texts))
