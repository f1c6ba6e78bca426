from datetime import date, datetime

import pytest

from app.infra.errors import InvalidInputError
from app.infra.messages.wording import word
from app.infra.settings import Settings
from app.tables.options import ReadOptions
from app.tables.reading import read_rows


def from_rows(rows, **options):
    return read_rows(rows, ReadOptions(**options), Settings())


def one_column(name, cells, **options):
    return from_rows([{name: cell} for cell in cells], **options)


TYPES = [
    ("StudentID", [1, 2, 3], "id"),
    ("student", [7, 7, 8, 8, 9, 9], "id"),
    ("student", ["yes", "no", "no"], "category"),
    ("学号", [20231, 20231, 20232, 20232], "id"),
    ("ref", ["007", "012", "113"], "id"),
    ("ref", ["110101200801011234", "110101200801011235"], "id"),
    ("ref", [f"S{n}" for n in range(10)], "id"),
    ("ref", [2023010100 + 7 * n for n in range(10)], "id"),
    ("No.", [1, 2, 3], "id"),
    ("NO", [40, 12, 31], "number"),
    ("COURSE ID", [1, 1, 2, 2, 3, 3], "category"),
    ("x", range(50), "number"),
    ("paid", [5, 6, 7], "number"),
    ("income", [51234, 120500, 73999, 20100], "number"),
    ("number of students", [21, 25, 30], "number"),
    ("score", ["05", "12", "09"], "number"),
    ("year", [2021, 2022, 2023], "number"),
    ("year", [f"{n}-{n + 1}" for n in range(1990, 2024)], "category"),
    ("level", ["K", "1", "2", "K", "1", "2", "1", "2"], "category"),
    ("class", ["7a", "7b", "7g", "7a"], "category"),
    ("group", ["x", "y", "z"], "category"),
    ("Name", ["Ada", "Ada", "Bram"], "text"),
    ("who", ["Ada Alder", "Bram Brum", "Cleo Cindry"], "text"),
    ("remark", [f"Needs to work on topic {n} before the exam in June" for n in range(3)], "text"),
    ("quiz", ["-", None, "-"], "empty"),
]


@pytest.mark.parametrize(("name", "cells", "expected"), TYPES)
def test_types(name, cells, expected):
    (column,) = one_column(name, cells).columns

    assert column.type == expected
    assert (column.levels is not None) == (expected == "category")


def test_ids_keep_every_digit(read):
    table = read('id,x\n110101200801011234,1\n="0012",2\n0013\t,3\n００１４,4\n1.5E+01,5\n')
    assert table.frame["id"].to_list() == ["110101200801011234", "0012", "0013", "0014", "15"]


def test_ids_that_a_spreadsheet_rounded_are_pointed_out(read, said):
    assert "row 3" in said(read("id,x\n12,1\n1.10101E+17,2\n"), "rounded_ids")


def test_a_marker_far_down_a_column_is_missing(read, said):
    table = read("exam\n" + "70\n71\n" * 1000 + "缺考\n")

    assert (table.columns[0].mean, table.columns[0].missing) == (70.5, 1)
    assert "'缺考' in row 2002" in said(table, "missing_markers")


@pytest.mark.parametrize("stray", ["sick", "NaN", "-inf", "1e300", "5 g"])
def test_a_stray_is_reported_and_recoverable(read, said, stray):
    table = read(f"id,mass\n1,70 kg\n2,{stray}\n3,80 kg\n4,EX\n")

    assert table.columns[1].mean == 75
    assert f"({stray!r}) and counted as missing, in row 3" in said(table, "unreadable_cells")
    assert list(table.numbers("mass")[1]) == [1]


def test_a_marker_can_be_a_real_category():
    for cells in (["NA", "EU", "None", "EX"], ["+", "-"], ["Pass", "Fail", "Withdrawn"]):
        assert one_column("group", cells * 2).frame["group"].to_list() == cells * 2


def test_spellings_of_a_level_are_one_level():
    table = one_column("town", ["Café", "Café", " CAFÉ", "Cafe\u0301", "Ｃafé", "Café.", "Inn"])
    assert [(lv.value, lv.count) for lv in table.columns[0].levels] == [("Café", 6), ("Inn", 1)]


@pytest.mark.parametrize(
    "grades",
    [["不及格", "及格", "中", "良", "优"], ["F", "C", "B-", "B", "B+", "A"], ["fail", "pass"]],
)
def test_grades_keep_their_order(grades):
    (column,) = one_column("grade", [*sorted(grades) * 2, "缺考"]).columns

    assert (column.ordered, column.missing) == (True, 1)
    assert [level.value for level in column.levels] == grades


def test_zeros_stay_where_one_falls_on_an_unflagged_row(read):
    table = read("quiz,exam,absences,note\n0,0,0,缺考\n0,80,2,\n7,60,3,无作弊\n")
    assert table.frame.rows()[0][:3] == (0, None, 0)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a;b\n1.250;1,5\n2.500;2\n", [1250, 2500]),
        ("a;b\n1.250;1.5\n2.500;2\n", [1.25, 2.5]),
        ("a;b\n1,250;1,5\n2,500;2\n", [1.25, 2.5]),
        ("a;b\n1,250;1.5\n2,500;2\n", [1250, 2500]),
        ("a;b\n1.250;1\n2.500,5;2\n", [1250, 2500.5]),
        ('a,b\n"1,250",1\n980,2\n', [1250, 980]),
        ('a,b\n1.250,"1,2"\n2.500,2\n', [1.25, 2.5]),
    ],
)
def test_the_rest_of_the_file_settles_the_decimal_mark(read, content, values):
    assert read(content).frame["a"].to_list() == values


def test_a_number_that_nothing_settles_is_refused(read, refusal):
    content = "a\tb\n1,250\t1\n980\t2\n"

    assert "Row 2, column 'a': '1,250' could be '1250' or '1.25'" in refusal(content).detail
    assert read(content, decimal=",").frame["a"][0] == 1.25
    assert read(content, decimal=".").frame["a"][0] == 1250


def test_a_typed_number_is_never_ambiguous():
    assert one_column("a", [1.234, "12,5"]).frame["a"].to_list() == [1.234, 12.5]


@pytest.mark.parametrize(
    "text",
    ["2026-01-31", "2026/1/31", "2026年1月31日", "31/01/2026", "1/31/26", "31.01.2026", "31-Jan-26",
     "Jan 31, 2026", "Saturday, 31st January 2026", "2026-01-31 00:00:00"],
)  # fmt: skip
def test_dates(text):
    assert one_column("when", [text, "N/A"]).frame["when"].to_list() == [date(2026, 1, 31), None]


def test_times_are_kept_and_offsets_become_utc():
    table = one_column(
        "when", ["2026-01-31T14:30:00+02:00", "1/31/2026 12:30 PM", "2026-01-31 12:30:00"]
    )
    assert set(table.frame["when"]) == {datetime.fromisoformat("2026-01-31T12:30")}


@pytest.mark.parametrize(
    "cells", [["01/02/2026", "03/04/2026"], ["01/02/2026", "13/01/2026", "01/13/2026"]]
)
def test_day_and_month_are_never_guessed(said, cells):
    table = one_column("when", cells)

    assert table.frame["when"].to_list() == cells
    assert "`date_order`" in said(table, "ambiguous_dates")
    assert one_column("when", cells, date_order="day_first").frame["when"][0] == date(2026, 2, 1)


def test_day_counts_are_pointed_out_and_read_on_request(said):
    assert said(one_column("enrolled", [46053, 46060]), "possible_dates")
    assert one_column("d", [46053], types={"d": "date"}).frame["d"][0] == date(2026, 1, 31)


def test_types_overrule_inference():
    rows = [{"id": "007", "room": 1, "mix": "x"}, {"id": "008", "room": 2.0, "mix": 3}]
    table = from_rows(rows, types={"ID": "number", "room": "category", "mix": "number"})

    assert table.frame.rows() == [(7, "1", None), (8, "2", 3)]
    with pytest.raises(InvalidInputError, match="no column 'floor'"):
        from_rows(rows, types={"floor": "id"})


def test_json_rows_may_differ_in_their_keys():
    table = from_rows([{"a": 1, "b": True}, {"A ": 2}, {}])
    assert table.frame.rows() == [(1, "true"), (2, None), (None, None)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([{}], "no rows"),
        ([{"a": 1}, {"a": [1]}], "Row 2, column 'a' holds a list"),
        ([{"a": float("nan")}], "Row 1, column 'a' is nan"),
        ([{"a": 1, "A": 2}], "Duplicate header"),
    ],
)
def test_bad_json_rows_are_refused(rows, message):
    with pytest.raises(InvalidInputError, match=message):
        from_rows(rows)


def test_the_largest_numbers_have_a_finite_profile():
    (column,) = one_column("x", [1e30, -1e30, 0.5, 1.7e308]).columns
    assert (column.sd, column.missing) == (pytest.approx(1e30), 1)


def test_notices_stay_bounded_for_a_wide_table(read):
    table = read(",".join(f"q{n}" for n in range(200)) + "\n" + "1," * 199 + "1\n2" + "," * 199)

    assert len(table.notices) == 51
    assert "149 more columns" in word(table.notices[-1])
