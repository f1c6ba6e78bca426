import pytest

HEADER = "id,name,quiz,exam\n"
FIRST, REST = "01,Ada,7,70\n02,Bram,9,85\n", "03,Cleo,4,52\n04,Dov,8,61\n"
ROWS = FIRST + REST
CLEAN = HEADER + ROWS

AROUND = {
    "title": ("Marks for 9B\n\n" + CLEAN, "title_rows", "row 1"),
    "padded title": ("Marks,,,\n" + CLEAN, "title_rows", "row 1"),
    "details": ("Course,Maths\nYear,2026\n" + CLEAN, "title_rows", "rows 1, 2"),
    "wide details": ("Course:,Maths,Year:,2026\n" + CLEAN, "title_rows", "row 1"),
    "details set apart": ("Course,Maths,Teacher,Lee\n\n" + CLEAN, "title_rows", "row 1"),
    "long preamble": ("Remark\n" * 70 + CLEAN, "title_rows", "rows 1-70"),
    "group names": ("Who,,Scores,\n" + CLEAN, "title_rows", "row 1"),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), "title_rows", "row 1"),
    "units": (HEADER + ",,pts,%\n" + ROWS, "annotation_rows", "row 2"),
    "bracketed": (HEADER + "(id),(text),(10),(100)\n" + ROWS, "annotation_rows", "row 2"),
    "maximum": (HEADER + ",Max,10,100\n" + ROWS, "annotation_rows", "row 2"),
    "bare maximums": (HEADER + ",,10,100\n" + ROWS, "annotation_rows", "row 2"),
    "types": (HEADER + "text,text,number,number\n" + ROWS, "annotation_rows", "row 2"),
    "mean with a count": (CLEAN + ",Average score (n=4),7,67\n", "summary_rows", "row 6"),
    "unknown statistic": (CLEAN + "Upper quartile,,8.2,74\n", "note_rows", "row 6"),
    "out of": (HEADER + ",,/10,/100\n" + ROWS, "annotation_rows", "row 2"),
    "满分": (HEADER + "满分,,10,100\n" + ROWS, "annotation_rows", "row 2"),
    "blank": (HEADER + FIRST + " , ,,\n" + REST + "\n", "blank_rows", "rows 4, 7"),
    "header again": (HEADER + FIRST + CLEAN[: len(HEADER)] + REST, "repeated_header", "row 4"),
    "heading": (HEADER + FIRST + "Class: 9C\n" + REST, "note_rows", "row 4"),
    "total": (CLEAN + "Total,,28,268\n", "summary_rows", "row 6"),
    "numbered mean": (CLEAN + "05,Average,7,67\n", "summary_rows", "row 6"),
    "mean on top": (HEADER + ",Class average,7,67\n" + ROWS, "summary_rows", "row 2"),
    "unlabelled": (CLEAN + ",,7.0,67.0\n", "summary_rows", "row 6"),
    "foreign label": (CLEAN + ",Yhteensä,28,268\n", "summary_rows", "row 6"),
    "subtotals": (
        HEADER + FIRST + "小计,,16,155\n" + REST + "小计,,12,113\n合 计,,28,268\n",
        "summary_rows",
        "rows 4, 7, 8",
    ),
    "statistics": (
        CLEAN + ",Mean,7,67\n,Max,9,85\n,Min,4,52\n", "summary_rows", "rows 6, 7, 8"
    ),
    "signature": (CLEAN + "\nSigned:,,Date:,2026-01-15\n", "note_rows", "row 7"),
    "count": (CLEAN + "Students:,4\n", "note_rows", "row 6"),
    "rows affected": (CLEAN + "(4 rows affected)\n", "note_rows", "row 6"),
    "remarks": (CLEAN + "\nChecked by the office\nAll marks are final\n", "note_rows", "rows 7, 8"),
    "test student": (CLEAN + "99,Test Student,0,0\n", "test_student", "row 6"),
}  # fmt: skip


@pytest.mark.parametrize(("content", "code", "rows"), AROUND.values(), ids=AROUND)
def test_what_surrounds_a_table_is_left_out_and_listed(read, said, content, code, rows):
    table = read(content)

    assert table.rows() == read(CLEAN).rows()
    assert f"Left out {rows}:" in said(table, code)


STUDENTS = "Ada,7,70\nBram,9,85\nCleo,4,52\n"
LOOKALIKES = {
    "Max first": "Max,10,100\n" + STUDENTS,
    "Max last, with the top marks": STUDENTS + "Max,9,85\n",
    "Min last": STUDENTS + "Min,6,60\n",
    "absent first": "Zoe,absent,absent\n" + STUDENTS,
    "words first": "Zoe,sick,away\n" + STUDENTS,
    "no marks first": "Zoe,,\n" + STUDENTS,
    "no marks last": STUDENTS + "Zoe,,\n",
    "no name last": STUDENTS + ",5,90\n",
    "after a gap": STUDENTS + "\nZoe,5,90\n",
    "words after a gap": "Zoe,5,90\n\nYan,ill,60\n" + STUDENTS[9:],
    "a formula for a name": STUDENTS + "=cmd(),,\n",
    "a last rating on the mean": "Good,8,80\nPoor,4,40\nFair,6,60\nAverage,6,60\n",
    "a rating": "Good,8,80\nAverage,6,60\nPoor,4,40\nAverage,6,60\n",
}


@pytest.mark.parametrize("rows", LOOKALIKES.values(), ids=LOOKALIKES)
def test_data_that_resembles_something_else_is_kept(read, rows):
    table = read("who,quiz,exam\n" + rows)
    assert (table.names, table.row_count) == (["who", "quiz", "exam"], 4)


def test_a_label_without_evidence_is_kept_and_pointed_out(read, said):
    content = "who,quiz,exam\n" + STUDENTS + "Total,5,60\n"

    assert read(content).row_count == 4
    assert "row 5" in said(read(content), "possible_summary")
    assert read(content, skip_rows=[5]).row_count == 3
    assert read("who,quiz,exam\n" + STUDENTS + "Total,20,207\n").row_count == 3


def test_keep_rows_overrules_the_reader(read):
    assert read(CLEAN + "Total,,28,268\n", keep_rows=[6]).row_count == 5


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,name,Marks,\n,,quiz,exam", ["id", "name", "Marks_quiz", "Marks_exam"]),
        ("id,name,Marks,Marks\nid,name,quiz,exam", ["id", "name", "Marks_quiz", "Marks_exam"]),
        (",,Autumn,Spring\nid,name,exam,exam", ["id", "name", "Autumn_exam", "Spring_exam"]),
        ("id,name,Quiz,\n,,1,2", ["id", "name", "Quiz_1", "Quiz_2"]),
        ("id,name,2025,2026", ["id", "name", "2025", "2026"]),
        (",name,quiz,exam", ["column_1", "name", "quiz", "exam"]),
        ("Marks\n,name,quiz,exam", ["column_1", "name", "quiz", "exam"]),
        ('id , name,"quiz\n(10)",exam', ["id", "name", "quiz (10)", "exam"]),
        ("# id,name,quiz,exam", ["# id", "name", "quiz", "exam"]),
        ("Q1: who,Q2: name,Q3: quiz,Q4: exam", ["Q1: who", "Q2: name", "Q3: quiz", "Q4: exam"]),
    ],
)
def test_headers(read, header, names):
    table = read(f"{header}\n{ROWS}")
    assert (table.names, table.row_count) == (names, 4)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("Title\n\nexam\n70\n85\n52\n", [(70,), (85,), (52,)]),
        ("exam\n12,5\n13\n9,25\n", [(12.5,), (13,), (9.25,)]),
        ("Report,2026\n\nx,y\n1,5\n2,7\n", [(1, 5), (2, 7)]),
        ("x,y\n1,5\n", [(1, 5)]),
        ("x,y\n-,-\n1,5\n", [(1, 5)]),
        ("q,id,name\n10,,Points Possible\n5,a,Al\n6,b,Bo\n", [(5, "a", "Al"), (6, "b", "Bo")]),
        ("y\noops\n3\n4\n", [(None,), (3,), (4,)]),
        ("Teacher,Lee\nTerm,Fall\nname,q\nAda,5\nBram,7\n", [("Ada", 5), ("Bram", 7)]),
        ("x  y\n 1   5\n12 7\n", [(1, 5), (12, 7)]),
        ("Survey\ncolour,pet\nred,cat\nblue,dog\n", [("red", "cat"), ("blue", "dog")]),
        ("a,b\nred,\nblue,\n,dog\n", [("red", None), ("blue", None), (None, "dog")]),
        ("```csv\nx,y\n1,5\n2,7\n```\n", [(1, 5), (2, 7)]),
    ],
)  # fmt: skip
def test_narrow_tables(read, content, rows):
    assert read(content).frame.rows() == rows


def test_a_table_without_a_header_is_refused_until_told(read, refusal):
    error = refusal(STUDENTS)

    assert (error.code, "`header_row`" in error.detail) == ("no_header", True)
    assert read(STUDENTS, header_row=0).frame.row(0) == ("Ada", 7, 70)
    assert read(STUDENTS, header_row=1).names == ["Ada", "7", "70"]


def test_two_tables_are_refused_until_one_is_chosen(read, refusal):
    content = CLEAN + "\nroom,teacher,seats,floor\nA1,Lee,30,1\nB2,Kim,24,2\n"

    assert "`last_row` to 5" in refusal(content).detail
    assert read(content, last_row=5).row_count == 4
    assert read(content, header_row=7).names == ["room", "teacher", "seats", "floor"]


def test_duplicate_headers_are_refused_unless_numbered(read, refusal):
    content = "id,Quiz,quiz ,quiz_2\n1,2,3,4\n"

    assert "columns 2, 3" in refusal(content).detail
    assert read(content, rename_duplicates=True).names == ["id", "Quiz", "quiz_3", "quiz_2"]


@pytest.mark.parametrize("shifted", ["05,Lee, Eve,6,60\n", "05,Lee, Eve,6,\n"])
def test_a_row_pushed_right_by_a_stray_delimiter_is_refused(read, refusal, shifted):
    error = refusal(CLEAN + shifted)

    assert (error.code, error.facts["row"]) == ("ragged_rows", 6)
    assert read(CLEAN + shifted, long_rows="skip").row_count == 4


def test_one_overlong_row_is_never_taken_for_the_header(refusal):
    assert refusal("x,y\n1,2\n3,4\n5,6,7,8,9\n7,8\n").code == "ragged_rows"
    assert refusal("x,y\n1,2\n3,4\na,b,c,d,e\n7,8\n").code == "unclear_header"


def test_extra_cells_can_be_kept(read):
    assert read(CLEAN + "05,Eve,6,60,late\n", long_rows="keep").rows()[-1]["column_5"] == "late"


def test_short_rows_are_pointed_out(read, said):
    table = read(HEADER + FIRST + "05,Eve,6\n" + REST)

    assert table.frame.row(2) == ("05", "Eve", 6, None)
    assert "row 4" in said(table, "short_rows")


def test_a_header_that_looks_like_a_pattern_is_only_a_name(read):
    table = read("^a.*$,ab,^$,*\n1,5,2,9\n2,7,4,8\n4,6,3,6\n")

    assert table.names == ["a.*", "ab", "column_3", "*"]
    assert table.frame.row(0) == (1, 5, 2, 9)
