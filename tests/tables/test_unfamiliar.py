"""Files unlike the sample exports. All are synthetic."""

import io
import random
import re
import zipfile

import pytest
import xlsxwriter

from app.infra.errors import TooLargeError
from app.infra.settings import Settings
from app.predictors.inputs.features import CategoryFeature
from app.tables.formats.xlsx import check_sheet_extent

STUDENTS = [("Ann Lee", 71, 80), ("Bo Wu", 55, 62), ("Cy Diaz", 90, 88), ("Di Roy", 64, 70)]
STUDENTS += [("Ed Kay", 48, 51), ("Fay Orr", 83, 79)]
HEADER = "Name,Quiz,Exam\n"
BODY = "".join(f"{name},{quiz},{exam}\n" for name, quiz, exam in STUDENTS)


@pytest.mark.parametrize(
    ("above", "below", "code"),
    [
        ("", "Year 9 average,69,72\n", "summary_rows"),
        ("", "全班平均分,68.5,71.7\n", "summary_rows"),
        ("", "Overall,68.5,71.7\n", "summary_rows"),
        ("", "Totaal,411,430\n", "summary_rows"),
        ("", "Totaal,411,430\nGemiddelde,68.50,71.67\n", "summary_rows"),
        ("", "Media,68.5,71.7\nTotal,411,430\n", "summary_rows"),
        ("", "Number of students,6,\n", "summary_rows"),
        ("Average,68.5,71.7\n", "", "summary_rows"),
        ("Highest Possible Score,100,100\n", "", "annotation_rows"),
        ("Your name,How did the quiz go?,How did the exam go?\n", "", "annotation_rows"),
        ("Class 9A,,\n", "", "note_rows"),
        ("", "Teacher,Ms Roy,\nDate,2026-01-05,\n", "note_rows"),
        ("", "\nKey,EX = excused,M = missing\n", "note_rows"),
    ],
)
def test_rows_that_are_nobodys_are_left_out(read, said, above, below, code):
    table = read(HEADER + above + BODY + below)

    assert table.frame.rows() == STUDENTS
    assert said(table, code)


@pytest.mark.parametrize(
    "row",
    [
        "Total,60,75",
        "平均,60,75",
        "Average,60,75",
        "Sok Mean,60,75",
        "Max,90,88",
        "Gus Poe,69,72",  # The rounded means.
        "Gus Poe,60.5,75.5",
        "Gus Poe,ill,away",
        "Gus Poe,on a school trip,on a school trip",
        "Gus Poe,,",
    ],
)
def test_a_student_stays_whatever_the_name_or_the_marks(read, row):
    assert read(f"{HEADER}{BODY}{row}\n").row_count == 7
    assert read(f"{HEADER}{row}\n{BODY}").row_count == 7


def test_double_spacing_sets_nobody_apart(read):
    for last in ("Max,60,75", "Gus Poe,,", "Gus Poe,ill,away"):
        assert read(f"{HEADER}{BODY}{last}\n".replace("\n", "\n\n")).row_count == 7


def test_no_student_of_a_random_class_is_taken_for_a_summary(read):
    rng = random.Random(0)
    for _ in range(60):
        count, top = rng.randint(3, 12), rng.choice([1, 3, 10, 100])
        lines = [
            f"Kid {chr(65 + n)},{rng.randint(0, top)},{rng.randint(0, top)}" for n in range(count)
        ]
        assert read(HEADER + "\n".join(lines)).row_count == count, lines


def test_a_score_out_of_a_total_is_a_number(read, said):
    table = read("Name,Score\nAnn,8 / 10\nBo,7.50 / 10\nCy,10 / 10\nDi,4 / 5\n")

    assert table.frame["Score"].to_list() == [8, 7.5, 10, None]
    assert "/ 10" in said(table, "unit_dropped")


@pytest.mark.parametrize(
    ("levels", "ordered"),
    [
        (["W", "I", "F", "C", "B−", "B+", "A"], True),
        (["Strongly disagree", "Disagree", "Neutral", "Agree"], True),
        (["A", "B", "W"], False),
    ],
)
def test_scales_keep_their_order_and_codes_get_none(read, levels, ordered):
    (column,) = read("\n".join(["answer", *sorted(levels) * 2])).columns

    assert (column.ordered, column.missing) == (ordered, 0)
    assert [level.value for level in column.levels] == levels


def test_a_prediction_reads_levels_as_the_file_did(read):
    table = read("sign,degree\n+,Master's\n-,Master’s\n+,None\n–,Master's\n")
    sign, degree = (
        CategoryFeature.named(c.name, levels=[level.value for level in c.levels])
        for c in table.columns
    )

    assert (sign.levels, degree.levels) == (("+", "-"), ("Master's", "None"))
    assert [sign.read(cell) for cell in ("+", "-", " − ")] == [0, 1, 1]
    assert degree.read("master’s") == 0


def test_utf_8_without_a_mark_is_never_taken_for_another_encoding(read):
    rng = random.Random(0)
    letters = "éñüøçßÅ°±µ²×王芳李雷陈淼鑫犇ИяΩλ’—€"
    for _ in range(100):
        names = ["".join(rng.choices(letters, k=rng.randint(1, 4))) for _ in range(3)]
        table = read("name,score\n" + "".join(f"a{name},{len(name)}\n" for name in names))

        assert table.frame["name"].to_list() == [f"a{name}" for name in names]


@pytest.mark.parametrize("declared", [b'<dimension ref="A1:B2"/>', b""])
def test_a_far_cell_is_refused_before_loading_whatever_size_the_sheet_declares(tmp_path, declared):
    honest, path = io.BytesIO(), tmp_path / "book"
    with xlsxwriter.Workbook(honest) as book:
        sheet = book.add_worksheet("S")
        sheet.write("A1", "x")
        sheet.write("BX1048576", 1)
    with zipfile.ZipFile(honest) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"<dimension [^>]*>", declared, source.read(name)))

    with pytest.raises(TooLargeError):
        check_sheet_extent(path, "S", Settings())
