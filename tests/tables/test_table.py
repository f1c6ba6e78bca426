import json
import statistics

import numpy as np
import pytest

from app.tables import table as table_module
from app.tables import threads
from app.tables.stacking import stack
from app.tables.table import Table

CONTENT = (
    "Marks\nid,group,exam,on\n01,a,70,2026-01-31\n02,b,sick,\n03,a,EX,2026-02-01\n04,7,55.5,\n"
    "05,b,80,\n"
)


def test_the_profile_matches_the_standard_library(read):
    column, values = read(CONTENT).columns[2], [70, 55.5, 80]

    assert (column.missing, column.distinct, column.min, column.max) == (2, 3, 55.5, 80)
    assert column.mean == pytest.approx(statistics.mean(values))
    assert column.sd == pytest.approx(statistics.stdev(values))


def strays(table, name):
    return {row: fault.facts["cell"].text for row, fault in table.numbers(name)[1].items()}


def test_any_column_can_be_read_as_numbers_or_labels(read):
    table = read(CONTENT)

    np.testing.assert_array_equal(table.numbers("id")[0], [1, 2, 3, 4, 5])
    assert strays(table, "group") == {0: "a", 1: "b", 2: "a", 4: "b"}
    assert table.labels("exam").to_list() == ["70", "sick", "EX", "55.5", "80"]
    assert json.loads(json.dumps(table.rows(2, 1))) == [
        {"id": "03", "group": "a", "exam": None, "on": "2026-02-01"}
    ]


def test_parts_restore_the_table_or_any_run_of_it(read, monkeypatch):
    monkeypatch.setattr(table_module, "PART_BYTES", 50)
    table = read(CONTENT)
    starts, parts = zip(*table.to_parts(), strict=True)

    whole, tail = (Table.from_parts(run, table.columns) for run in (parts, parts[1:]))

    assert (whole.rows(), strays(whole, "exam")) == (table.rows(), {1: "sick"})
    assert tail.rows() == table.rows(starts[1])
    assert tail.source_rows[0] == 3 + starts[1]


@pytest.mark.parametrize("odd", [0.57, -0.35, 0.001, 21474836.47, 21474836.48, -3e7, 1e30, None])
def test_parts_keep_every_number_exactly(read, odd):
    numbers = [odd, *(np.random.default_rng(0).integers(-99999, 99999, 50) / 100).tolist()]
    table = read("id,x\n" + "".join(f"1,{'' if x is None else x}\n" for x in numbers))

    restored = Table.from_parts([part for _, part in table.to_parts()], table.columns)

    assert restored.frame["x"].to_list() == numbers
    assert restored.frame.schema == table.frame.schema


def test_threads_change_nothing(read, monkeypatch):
    alone = read(CONTENT)
    monkeypatch.setattr(threads, "_MANY_ROWS", 0)
    shared = read(CONTENT)

    assert (shared.columns, shared.notices) == (alone.columns, alone.notices)
    assert shared.to_parts() == alone.to_parts()


def test_rows_taken_out_leave_no_trace(read):
    table = read(CONTENT).take(np.array([True, False, True, False, False]))

    assert [level.value for level in table.columns[1].levels] == ["a"]
    assert (table.columns[2].max, table.source_rows.tolist()) == (70, [3, 5])
    assert b"sick" not in table.to_parts()[0][1]
    assert table.take([]).columns[2].mean is None


def test_a_renamed_column_replaces_its_namesake(read):
    table = read(CONTENT).renamed({"EXAM": "Group"})

    assert table.names == table.frame.columns == ["id", "Group", "on"]
    assert strays(table, "Group") == {1: "sick"}


def test_terms_stack_although_headers_and_types_differ(read, said):
    autumn = read("Quiz (901),level,set,old\n7,1,north,1\n8,2,north,2\n")
    spring = read("SET,Quiz (955),level\nNorth,-,K\nsouth,-,K\n")

    table = stack([autumn, spring])

    assert [column.type for column in table.columns] == ["number", "category", "category", "number"]
    assert table.frame.rows()[1:3] == [(8, "2", "north", 2), (None, "K", "north", None)]
    assert "'old'" in said(table, "columns_differ")


def test_a_term_of_only_markers_does_not_make_scores_a_category(read):
    table = stack([read("id,quiz\n1,7\n2,8\n"), read("id,quiz\n3,EX\n4,EX\n")])
    assert table.frame["quiz"].to_list() == [7, 8, None, None]
