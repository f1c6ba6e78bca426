"""Which of the labels that a model keeps would tell of a single person."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from app.engine.arrays import FloatArray, IntArray
from app.predictors.inputs.coding import NO, YES
from app.tables.columns import Column
from app.tables.inference.roles import header_role
from app.tables.keys import match_key
from app.tables.table import Table

# A label that fewer people share than this could be a name or a remark.
MIN_PEOPLE = 5
# More labels than an outcome usually has, and as many as a small class has students.
MANY = 8
FULL_MARK = 100


def personal_labels(
    table: Table, name: str, rows: IntArray, groups: IntArray | None, labels: Iterable[str]
) -> list[str]:
    """Those of a column's labels in these rows. Rows in one of `groups` count as one person."""
    column = table.column(name)
    if _is_about_people(column):
        return list(labels)
    if column.ordered:
        return []
    people = np.arange(len(rows)) if groups is None else groups
    frame = pl.DataFrame({"label": table.labels(name).gather(rows), "person": people}).drop_nulls()
    counts = frame.group_by("label").agg(pl.col("person").n_unique())
    shared = {match_key(label) for label, count in counts.iter_rows() if count >= MIN_PEOPLE}
    shared |= YES | NO
    return [label for label in labels if match_key(label) not in shared]


def classes_name_people(
    table: Table, name: str, rows: IntArray, groups: IntArray | None, classes: Sequence[str]
) -> bool:
    """A few rare classes are outcomes like the others."""
    if not classes:
        return False
    rare = personal_labels(table, name, rows, groups, classes)
    return _is_about_people(table.column(name)) or len(rare) >= max(MANY, len(classes) / 2)


def series_name_people(column: Column, series: Sequence[FloatArray]) -> bool:
    """Whatever their header, many series of what could be marks are taken for students."""
    could_be_marks = all(values.min() >= 0 and values.max() <= FULL_MARK for values in series)
    return _is_about_people(column) or (len(series) >= MANY and could_be_marks)


def _is_about_people(column: Column) -> bool:
    is_person = header_role(column.name) in ("person_id", "name") or (
        header_role(column.name) == "person" and column.distinct > 2
    )
    return column.type in ("id", "text") or is_person
