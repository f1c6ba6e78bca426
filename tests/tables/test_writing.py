import csv
import io
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from app.infra.errors import TooLargeError
from app.tables.writing import Block, delimited, xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "a;=1+1", "a\n=1", 'a;"=1']
FRAME = pl.DataFrame(
    {
        "id": ["007", "110101200801011234"],
        "=name": ["赵, 云", "=1+1"],
        "change": [-2.5, float("nan")],
        "score": [12.0, None],
        "on": [date(2026, 1, 31), None],
    }
)


def in_blocks(frame):
    return [Block(piece, {}) for piece in frame.iter_slices(1 if len(frame) < 20 else 1000)]


def write_csv(frame):
    delimited.write_csv(file := io.BytesIO(), in_blocks(frame))
    return file.getvalue()


def write_xlsx(frame):
    xlsx.write_xlsx(file := io.BytesIO(), in_blocks(frame), len(frame))
    return file.getvalue()


def test_csv_keeps_values_as_they_are():
    assert write_csv(FRAME).decode() == (
        "\ufeffid,'=name,change,score,on\r\n"
        '007,"赵, 云",-2.5,12,2026-01-31\r\n'
        "110101200801011234,'=1+1,,,\r\n"
    )


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_formula_comes_out_of_a_csv_whatever_the_list_separator(delimiter):
    frame = pl.DataFrame({"first": "x", **dict.fromkeys(FORMULAS, FORMULAS)})
    text = io.StringIO(write_csv(frame).decode("utf-8-sig"), newline="")
    cells = [cell for row in csv.reader(text, delimiter=delimiter) for cell in row]

    assert len(cells) > len(FORMULAS)
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


def test_harmless_text_is_left_alone():
    texts = ["-3", "+4.5", "-", "A-", "G1 +2.1; absences -0.4", "a; -0.4"]
    assert "'" not in write_csv(pl.DataFrame({"x": texts})).decode()


def test_xlsx_stores_text_as_text():
    content = write_xlsx(FRAME)
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(
        0, load_merged_cells=False
    )

    assert sheet.to_python() == [
        FRAME.columns,
        ["007", "赵, 云", -2.5, 12, date(2026, 1, 31)],
        ["110101200801011234", "=1+1", "", "", ""],
    ]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_a_workbook_gives_back_any_text_number_and_time_in_any_column():
    texts = [" a ", "a&b<c>", "_x0041_", "_x0041_x0042_", "two\nlines", "bell\x07", "a\rb", "😀"]
    numbers = [0.1, 1e-300, -1e300, 1 / 3, 2.0**53, 0.0, 12.0, -7.25]
    moments = [datetime.fromisoformat(f"{1950 + 15 * n}-03-01T0{n}:30:15") for n in range(8)]
    frame = pl.DataFrame(
        {f"c{n}": (texts, numbers, moments)[n % 3] for n in range(60)} | {"^.*$": texts}
    )

    book = CalamineWorkbook.from_filelike(io.BytesIO(write_xlsx(frame)))

    assert book.get_sheet_by_index(0).to_python() == [frame.columns, *map(list, frame.rows())]


def test_text_cannot_smuggle_markup_into_a_workbook(read):
    text = "<r><t>x</t></r></is></c><c><f>1+1</f></c><c><is><r><t>y</t></r>"
    content = write_xlsx(pl.DataFrame({"name": [text]}))

    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert read(content).frame["name"][0] == text


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_a_written_file_can_be_uploaded_again(read, write):
    assert read(write(FRAME)).frame.rows() == FRAME.fill_nan(None).rows()


def test_more_rows_than_a_sheet_holds_are_refused():
    with pytest.raises(TooLargeError, match="CSV"):
        write_xlsx(pl.DataFrame({"x": pl.zeros(1_048_576, eager=True)}))
