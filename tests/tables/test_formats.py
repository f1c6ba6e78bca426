import io
import random
import zipfile
from datetime import date

import polars as pl
import pytest
import xlsxwriter

ROWS = [["id", "name", "exam"], ["007", "Ada", 70.5], ["008", "Bram", 61]]
DATA = [tuple(row) for row in ROWS[1:]]


def workbook(sheets, finish=lambda book, sheet: None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        finish(book, sheet)
    return buffer.getvalue()


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def test_the_sheet_with_the_table_is_chosen(read, refusal, said):
    content = workbook({"Notes": [["Read me"]], "Marks": ROWS, "Old": [["x", "y"], [1, 2]]})

    assert read(content).frame.rows() == DATA
    assert "'Marks' and left out 2 other sheets" in said(read(content), "other_sheets")
    assert read(content, sheet="old").names == read(content, sheet="3").names == ["x", "y"]
    assert "'Notes', 'Marks', 'Old'" in refusal(content, sheet="New").detail


def test_cells_are_read_as_the_sheet_shows_them(read):
    def finish(book, sheet):
        sheet.merge_range("A2:A3", "9B")
        sheet.write_column("B2", [42, 43], book.add_format({"num_format": "00000"}))
        sheet.write_column("C2", [0.57, 1], book.add_format({"num_format": "0%"}))
        sheet.write_datetime("D2", date(2026, 1, 2), book.add_format({"num_format": "d/m/yy"}))
        sheet.write_formula("E2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("E3", "=1+1", None, 2)

    table = read(workbook({"S": [["class", "ref", "rate", "due", "sum"]]}, finish))

    assert table.frame.rows() == [
        ("9B", "00042", 57, date(2026, 1, 2), None),
        ("9B", "00043", 100, None, 2),
    ]


def test_a_sheet_formatted_to_its_last_row_loads(read):
    def finish(book, sheet):
        sheet.write_blank("BX1048576", None, book.add_format({"bold": True}))

    assert read(workbook({"S": ROWS}, finish)).frame.rows() == DATA


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(refusal):
    content = workbook({"S": ROWS}, lambda book, sheet: sheet.write("XFD1048576", 1))
    assert refusal(content).code == "too_many_rows"


def test_empty_lines_under_a_csv_do_not_count_against_the_limit(read, said):
    table = read("a,b\n1,2\n" + ",\n" * 5000, limits={"max_rows": 1})
    assert "rows 3-5002" in said(table, "blank_rows")


def test_ods(read):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'  # noqa: E501
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    table = read(
        archive(
            {
                "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
                "META-INF/manifest.xml": "<manifest:manifest/>",
                "content.xml": "<office:document-content><office:body><office:spreadsheet>"
                f'<table:table table:name="S">{rows}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            }
        )
    )
    assert (table.source.container, table.frame.rows()) == ("ods", DATA)


def test_parquet(read, refusal):
    frame = pl.DataFrame(
        {"id": [110101200801011234, 7], "x": [1.234, float("nan")], "on": [date(2026, 1, 2), None]}
    )

    assert read(parquet(frame)).frame.rows() == [
        ("110101200801011234", 1.234, date(2026, 1, 2)),
        ("7", None, None),
    ]
    assert refusal(parquet(pl.DataFrame({"x": [[1]]}))).code == "nested_value"


def test_html_with_spans_layout_tables_and_unclosed_cells(read):
    table = read(
        "<html><style>td{}</style><table><tr><td>Menu<td><table>"
        "<tr><th rowspan=2>class<th colspan=2>Marks<tr><th>quiz<th>final<br>exam"
        "<tr><td rowspan='2'>A&amp;B<td><b>7</b><td>70<tr><td>&nbsp;<td>61</table></table>"
    )
    assert table.names == ["class", "Marks_quiz", "Marks_final exam"]
    assert table.frame.rows() == [("A&B", 7, 70), ("A&B", None, 61)]


def test_excel_2003_xml(read):
    table = read(
        '<?xml version="1.0"?><Workbook><Worksheet><Table>'
        "<Row><Cell><Data>a</Data></Cell><Cell><Data>b</Data></Cell></Row>"
        '<Row><Cell ss:Index="2"><Data>5</Data></Cell></Row>'
        "<Row><Cell><Data>1</Data></Cell><Cell/></Row></Table></Worksheet></Workbook>"
    )
    assert table.frame.rows() == [(None, 5), (1, None)]


def test_loose_quoting(read):
    table = read('item, size\n5" nail, "1,5"\n"a, b" , 2\n"two\nlines", 3\n')
    assert table.frame.rows() == [('5" nail', 1.5), ("a, b", 2), ("two\nlines", 3)]


def test_a_named_encoding_replaces_the_list(read):
    table = read("имя,балл\nАнна,5\n".encode("cp1251"), encoding="cp1251")
    assert (table.names, table.source.encoding) == (["имя", "балл"], "cp1251")


BAD_FILES = {
    "nothing": (b"", "empty_file"),
    "space": (b"\xef\xbb\xbf \n,,\n", "empty_file"),
    "empty workbook": (workbook({"S": []}), "empty_file"),
    "header only": ("a,b\n", "no_rows"),
    "open quote": ('a,b\n1,"x\n2,y\n3,z\n', "unclosed_quote"),
    "two open quotes": ('a,b\n1,"x\n2,y\n3,"z\n', "unclosed_quote"),
    "junk": (random.Random(0).randbytes(4001), "unreadable_text"),
    "pdf": ("%PDF-1.7\n1 0 obj\n", "unsupported_file"),
    "json": ('[{"a": 1, "b": 2},\n{"a": 1, "b": 2}]', "unsupported_file"),
    "zip": (archive({"marks.csv": "a\n1\n"}), "unsupported_file"),
    "login page": ("<!DOCTYPE html><p>Please sign in", "no_table"),
    "cut workbook": (workbook({"S": ROWS})[:900], "damaged_file"),
    "cut xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged_file"),
    "odd zip version": (
        workbook({"S": ROWS}).replace(b"PK\1\2\x14\3\x14", b"PK\1\2\x14\3\x57"),
        "damaged_file",
    ),
    "cut parquet": (b"PAR1" + bytes(50), "damaged_file"),
    "vast span": ("<table><tr><td colspan=999999999>a", "too_many_columns"),
}


@pytest.mark.parametrize(("content", "code"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_by_name(refusal, content, code):
    assert refusal(content).code == code


@pytest.mark.parametrize(
    "content",
    ["id,name,exam\n007,Ada,70.5\n008,Bram,61\n", workbook({"S": ROWS}),
     parquet(pl.DataFrame(DATA, ROWS[0], orient="row"))],
    ids=["csv", "xlsx", "parquet"],
)  # fmt: skip
def test_limits_are_exact(read, refusal, content):
    assert read(content, limits={"max_rows": 2, "max_columns": 3, "max_cells": 6}).row_count == 2
    for unit, limit in (("rows", 1), ("columns", 2), ("cells", 5)):
        assert refusal(content, limits={f"max_{unit}": limit}).code == f"too_many_{unit}"


def test_limits_on_bytes(refusal):
    bomb = archive({"xl/workbook.xml": " " * 2_000_000})

    assert refusal(bomb, limits={"max_unpacked_mb": 1}).code == "unpacks_too_large"
    assert refusal("1\n" * 600_000, limits={"max_upload_mb": 1}).code == "file_too_large"
