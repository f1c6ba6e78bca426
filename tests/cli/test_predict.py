import csv
import io
import stat

import pytest
from python_calamine import CalamineWorkbook

from tests.cli.running import dataset_count
from tests.deployment import sqlite_only

pytestmark = sqlite_only

CLASS = """student_id,track,tutoring,absences,homework,midterm
0007,arts,no,2,80,71
0008,science,yes,0,95,90
0009,arts,no,9,50,40
"""


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_it_prints_csv_with_the_served_values_and_keeps_no_students(api, shell, model):
    before = dataset_count(api)

    output, errors = shell.run("predict", model, shell.write("class.csv", CLASS))

    served = [row["value"] for row in api.predict(model, rows_of(CLASS))["predictions"]]
    assert [float(row["value"]) for row in rows_of(output)] == pytest.approx(served)
    assert [row["student_id"] for row in rows_of(output)] == ["0007", "0008", "0009"]
    assert f"Predicted 3 of 3 rows with {model} version 1." in errors
    assert dataset_count(api) == before


def test_it_writes_a_private_workbook_with_the_weakest_first(shell, model):
    file = shell.write("class.csv", CLASS.replace("midterm", "Exam 1"))
    options = ("--by-risk", "--explain", "--rename", "Exam 1=midterm")

    result = shell.json("predict", model, file, "-o", "out.XLSX", *options)

    written = shell.folder / "out.XLSX"
    book = CalamineWorkbook.from_path(written)
    header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["0009", "0007", "0008"]
    assert "reason_1" in header and result["rows"] == 3
    assert stat.S_IMODE(written.stat().st_mode) == 0o600


def test_a_bad_row_has_its_own_exit_code_and_the_others_go_on(shell, model):
    piped = CLASS.replace(",95,", ",most,")

    items = shell.json("predict", model, "/dev/stdin", piped=piped, exits=6)["items"]

    assert ["error" in item for item in items] == [False, True, False]


def test_a_refused_file_is_not_kept_either(api, shell, model):
    before = dataset_count(api)
    file = shell.write("class.csv", "track,absences\narts,1\nscience,2\n")

    assert "midterm" in shell.run("predict", model, file, "-o", "out.csv", exits=1)[1]
    assert dataset_count(api) == before
    assert not (shell.folder / "out.csv").exists()


def test_it_never_replaces_the_input_and_other_files_only_by_force(shell, model):
    file, other = shell.write("class.csv", CLASS), shell.write("other.csv", "mine")
    (shell.folder / "link.csv").symlink_to(file)

    shell.run("predict", model, "link.csv", "-o", file, "--force", exits=1)
    shell.run("predict", model, file, "-o", other, exits=1)

    assert [(shell.folder / name).read_text() for name in (file, other)] == [CLASS, "mine"]
    shell.run("predict", model, file, "-o", other, "--force")
    assert len(rows_of((shell.folder / other).read_text("utf-8-sig"))) == 3
