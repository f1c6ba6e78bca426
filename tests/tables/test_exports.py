import json
import re
from pathlib import Path

import pytest

from app.infra.messages.wording import word

EXPORTS = Path(__file__).parents[1] / "fixtures" / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
LEFT_OUT = {
    "title_rows",
    "blank_rows",
    "annotation_rows",
    "summary_rows",
    "note_rows",
    "test_student",
}


def export(name):
    return (EXPORTS / name).read_bytes()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_school_export_loads_right_with_no_options(read, name):
    expected, table = EXPECTED[name], read(export(name))

    assert table.source.container == expected["container"]
    assert table.source.delimiter == expected["delimiter"]
    assert (table.row_count, table.names) == (expected["row_count"], expected["columns"])
    assert {c.name: c.type for c in table.columns} == {
        column: kind.replace("datetime", "date") for column, kind in expected["types"].items()
    }
    assert {c.name: c.missing for c in table.columns} == expected["missing"]
    mean = table.columns[table.names.index(expected["mean"]["column"])].mean
    assert mean == pytest.approx(expected["mean"]["value"], abs=1e-5)
    assert table.rows(0, 1)[0][expected["first_id"]["column"]] == expected["first_id"]["value"]
    listed = [word(n).partition(":")[0] for n in table.notices if n.code in LEFT_OUT]
    assert len(re.findall(r"\d+", " ".join(listed))) == expected["non_data_rows"]


@pytest.mark.parametrize("name", ["canvas.csv", "moodle.xlsx", "jiaowu_merged.xls"])
def test_notices_and_profiles_name_nobody(read, name):
    table = read(export(name))
    shown = "".join([*map(word, table.notices), *(c.model_dump_json() for c in table.columns)])
    personal = [c.name for c in table.columns if c.type in ("id", "text") and c.name != "序号"]

    assert personal
    assert not [value for column in personal for value in table.frame[column] if value in shown]


def test_flagged_zeros_are_listed_and_can_be_kept(read, said):
    content = export("jiaowu_flagged_zero.csv")

    assert "'期末': read 0 as missing in rows 7, 20, 27" in said(read(content), "flagged_zeros")
    kept = read(content, keep_flagged_zeros=True)
    assert kept.frame["期末"].mean() == pytest.approx(61.866667)


def test_stored_grades_pivot_to_one_row_a_student(read, said):
    table = read(export("powerschool_storedgrades_long.txt"), pivot_names="storecode")

    assert table.names == ["[1]Student_Number", "Course_Number", "TermID", "Q1", "Q2", "Y1"]
    assert table.row_count == 30
    assert table.frame.row(0) == ("310040", "MAT100", "3500", 65, 55, 52)
    assert table.columns[4].missing == 1
    assert "Left out 'Grade'" in said(table, "pivoted")
