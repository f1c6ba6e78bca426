"""Random tables, written by other libraries in random dialects, read back."""

import csv
import html
import io
import random
from datetime import date, timedelta

import pytest
import xlsxwriter

from app.infra.errors import ScorecastError
from app.tables.formats import delimited

NAMES = ["Ada", "O'Neil, Bram", 'Cleo "Cee"', "Dov;Dun", "Zoë|Z", "赵云岚", "Max", "Two\nLines"]


def random_table(rng):
    """Headers, and rows of the values that should be read."""
    makers = {
        "Student ID": lambda row: f"{row * 7:06d}",
        "Name": lambda row: rng.choice(NAMES),
        "group": lambda row: ["north", "south", "NA"][row % 3],
        "enrolled": lambda row: date(2025, 1, 13) + timedelta(days=row * 11),
        "exam": lambda row: rng.randrange(101) if row < 2 or rng.random() < 0.8 else None,
        "hours": lambda row: rng.randrange(-99, 99) + rng.choice([0.5, 0.25]),
        "fee, total": lambda row: rng.randrange(3_000_000) + 0.75,
    }
    headers = ["exam", *rng.sample(sorted(makers.keys() - {"exam"}), rng.randint(1, 6))]
    rng.shuffle(headers)
    return headers, [tuple(makers[h](row) for h in headers) for row in range(rng.randint(3, 60))]


def as_text(rng, rows):
    marks = rng.choice([".,", ",.", ", ", ".'"])
    grouping = rng.choice(["", ","])
    dates = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])

    def text(value):
        if value is None:
            return rng.choice(["EX", "-", "N/A", "缺考", "#REF!"])
        if isinstance(value, float):
            return format(value, grouping).translate(str.maketrans(".,", marks))
        return value.strftime(dates) if isinstance(value, date) else str(value)

    return [[text(value) for value in row] for row in rows]


def with_clutter(rng, headers, rows):
    rows = [list(row) for row in rows]
    if rng.random() < 0.3:
        rows.insert(rng.randrange(len(rows)), [])
    above = rng.choice([[], [["Autumn marks"], []], [["Exported: 2026-01-15"], ["Course: 9B"]]])
    return [*above, headers, *rows, *rng.choice([[], [[]], [[], ["Signed: the office"]]])]


@pytest.mark.parametrize("seed", range(120))
def test_delimited_text(read, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)  # So that quotes straddle blocks.
    rng = random.Random(seed)
    headers, rows = random_table(rng)
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator="\r\n",
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows(with_clutter(rng, headers, as_text(rng, rows)))
    content = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n", "\r"]))

    # Without a byte-order mark, so many scripts in one file can mislead the decoder.
    encoding, named = rng.choice([("utf-8-sig", None), ("utf-16", None), ("gb18030",) * 2])
    table = read(content.encode(encoding), encoding=named)

    assert (table.names, table.frame.rows()) == (headers, rows)


@pytest.mark.parametrize("seed", range(20))
def test_workbooks(read, seed):
    rng = random.Random(seed)
    headers, rows = random_table(rng)
    buffer, top, left = io.BytesIO(), rng.randrange(3), rng.randrange(3)
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        written = [["EX" if value is None else value for value in row] for row in rows]
        for number, row in enumerate(with_clutter(rng, headers, written)):
            sheet.write_row(top + number, left, row)

    table = read(buffer.getvalue())

    assert (table.names, table.frame.rows()) == (headers, rows)


@pytest.mark.parametrize("seed", range(10))
def test_html(read, seed):
    rng = random.Random(seed)
    headers, rows = random_table(rng)
    lines = with_clutter(rng, headers, as_text(rng, rows))
    cells = "".join("<tr>" + "".join(f"<td>{html.escape(c)}</td>" for c in row) for row in lines)

    table = read(f"\ufeff<table>{cells}</table>")

    assert table.frame.rows() == [
        tuple("Two Lines" if value == "Two\nLines" else value for value in row) for row in rows
    ]


SCRAPS = ["", "", " ", "1", "2", "2,5", "1.234", "007", "x", "id", "name", "Total", "Max", "Points",
          "缺考", "0", "-", "NaN", '"',
          "a: b", "1/2/2026", "2026-01-31", "5%", "(kg)", "\x00"]  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_any_jumble_is_read_or_refused_but_never_crashes(read, seed):
    rng = random.Random(seed)
    for _ in range(40):
        width = rng.randint(1, 5)
        lines = [
            ";".join(rng.choices(SCRAPS, k=rng.choice([width] * 5 + [0, 1, width + 1])))
            for _ in range(rng.randint(1, 9))
        ]
        options = rng.choice(
            [{}, {"header_row": rng.randrange(4)}, {"last_row": 3}, {"keep_rows": [1, 2, 5, 9]},
             {"pivot_names": "x", "pivot_repeats": "highest"}, {"types": {"x": "date"}}]
        )  # fmt: skip
        try:
            table = read("\n".join(lines), long_rows="keep", rename_duplicates=True, **options)
        except ScorecastError:
            continue
        assert table.frame.shape == (table.row_count, len(table.columns))
        assert table.row_count > 0
        assert "nan" not in str([(c.mean, c.sd) for c in table.columns])
