"""The rows under a header that are not data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.tables.inference.roles import header_role
from app.tables.keys import match_key
from app.tables.layout.rows import Row, filled_counts, inspect_rows
from app.tables.vocabulary import ANNOTATION, GROUP_HEADING, NAMES_TOO, NOTE, TEST_STUDENTS, UNITS

EDGE_ROWS = 40
# Rows of one odd kind are looked at one by one only while they are few enough to be odd.
_MAX_ODD_CELLS = 200_000

_MAX_ANNOTATIONS = 6
_SENTENCE, _PHRASE = 40, 10
_IDENTIFYING = ("person_id", "person", "row_number")


@dataclass(frozen=True)
class Body:
    """The non-blank rows under the header, and what an ordinary one looks like."""

    cells: pl.DataFrame  # The whole grid.
    indices: NDArray[np.int64]
    first_cells: pl.Series  # Each grid row's first non-blank cell.
    blank: NDArray[np.bool_]  # For each grid row.
    titles: Sequence[str]
    top: Sequence[Row]
    numeric: frozenset[int]

    @cached_property
    def bottom(self) -> list[Row]:
        return inspect_rows(self.cells, self.indices[-EDGE_ROWS:])

    @cached_property
    def usual(self) -> frozenset[int]:
        """The columns that most data rows fill."""
        rows = [row for row in self.top if row.numbers & self.numeric] or self.top
        counts = np.bincount([column for row in rows for column in row.filled] or [0])
        return frozenset(np.flatnonzero(2 * counts > len(rows)).tolist())

    @cached_property
    def identity(self) -> frozenset[int]:
        """The usual columns that say whose row it is, rather than what was measured."""
        return frozenset(
            column
            for column in self.usual
            if column not in self.numeric or header_role(self.titles[column]) in _IDENTIFYING
        )

    @cached_property
    def measures(self) -> frozenset[int]:
        return self.numeric - self.identity

    def follows_blank(self, row: Row) -> bool:
        """Whether a blank row sets it apart, as it doesn't in a double-spaced table."""
        spaced = len(self.top) > 2 and all(self.blank[other.index - 1] for other in self.top[1:])
        return row.index > 0 and bool(self.blank[row.index - 1]) and not spaced

    def is_nobody(self, row: Row, label: int) -> bool:
        """Whether, but for the label in this column, the row lacks what identifies a data row."""
        if label in self.numeric:
            return True
        others = self.identity - {label}
        return bool(others) and not others & (row.words | row.numbers)

    def rows_where(self, mask: pl.Series | NDArray[np.bool_]) -> list[Row]:
        """The body's rows that a mask over the grid picks, unless they are too many to be odd."""
        picked = mask.fill_null(False).to_numpy() if isinstance(mask, pl.Series) else mask
        indices = self.indices[picked[self.indices]]
        return (
            inspect_rows(self.cells, indices)
            if len(indices) * self.cells.width <= _MAX_ODD_CELLS
            else []
        )


def annotations(body: Body) -> list[int]:
    """Rows just under the header that give units, dates or the points possible."""
    found = []
    for row in body.top[:_MAX_ANNOTATIONS]:
        if any(_is_annotation_label(body, row, column) for column in row.words):
            describes = True
        elif row.numbers & body.numeric:
            bracketed = all(_is_bracketed(row.cells[column]) for column in row.filled)
            describes = bracketed or _gives_maximums(body, row)
        else:
            describes = _gives_units(body, row)
        if not describes:
            break
        found.append(row.index)
    return found


def repeats(body: Body, above: Sequence[Row]) -> list[int]:
    """Rows that repeat the title or the header, as on each page of a report."""
    known = {row.cells for row in above}
    starts = body.first_cells.is_in([row.first for row in above])
    return [row.index for row in body.rows_where(starts) if row.cells in known]


def preview_accounts(body: Body) -> list[int]:
    found = []
    for row in body.bottom:
        texts = [match_key(row.cells[column]) for column in sorted(row.words)]
        if TEST_STUDENTS.intersection([*texts, " ".join(texts[:2])]):
            found.append(row.index)
    return found


def notes(body: Body, summaries: set[int]) -> list[int]:
    """Signatures and remarks under the table, and headings or comments inside it."""
    if len(body.usual) < 2:
        return [row.index for row in body.bottom[-1:] if row.first.startswith("```")]
    found = []
    for at in range(len(body.bottom) - 1, 0, -1):
        row = body.bottom[at]
        if row.index in summaries:
            continue
        after_summary = any(other.index in summaries for other in body.bottom[max(0, at - 3) : at])
        if not _is_note(body, row, set_apart=after_summary or body.follows_blank(row)):
            break
        found.append(row.index)
    lists_groups = any(_names_group(row) for row in body.top if len(row.filled) > 1)
    for row in body.rows_where(filled_counts(body.cells) == 1):
        heading = len(body.usual) > 2 and min(body.usual) in row.words & body.numeric
        heading |= _names_group(row) and not lists_groups
        if heading or (row.words and row.is_labelled):
            found.append(row.index)
    return found


def refuse_second_table(body: Body, left_out: NDArray[np.bool_], kept: NDArray[np.bool_]) -> None:
    """A new header after a blank row would put other things' numbers under these names."""
    after_blank = np.roll(body.blank, 1)
    starts = (after_blank | np.roll(after_blank & left_out, 1)) & ~left_out & ~kept
    data = body.indices[~left_out[body.indices]]
    for row in body.rows_where(starts):
        worded = row.words & body.measures
        is_header = row.names_columns(body.numeric) and len(worded) >= min(2, len(body.measures))
        if is_header and worded and data[0] < row.index < data[-1]:
            last = int(data[data < row.index][-1]) + 1
            raise InvalidInputError("several_tables", row=row.index + 1, last=last)


def _is_annotation_label(body: Body, row: Row, column: int) -> bool:
    text = row.cells[column]
    if not re.fullmatch(ANNOTATION, match_key(text).rstrip(":")):
        return False
    if sum(other.cells[column] == text for other in body.top) > 1:
        return False  # A category, as in a long table with a row for Weight.
    leads = column == min(row.filled) and match_key(text) not in NAMES_TOO
    return leads or (column not in body.measures and body.is_nobody(row, column))


def _gives_maximums(body: Body, row: Row) -> bool:
    """Whether it belongs to nobody and no row beats it in any of several columns."""
    columns = row.numbers & body.measures
    if not body.identity or body.identity & row.filled or len(columns) < 2:
        return False
    return all(
        other.number(column) <= row.number(column)
        for other in body.top
        for column in columns & other.numbers
    )


def _gives_units(body: Body, row: Row) -> bool:
    """For a row without numbers: whether it describes the columns, rather than an absentee."""
    worded = row.words & body.measures
    units = {column for column in row.filled if _is_unit(row.cells[column])}
    if body.identity and not (row.words & body.identity) - units:
        return bool(row.filled & body.measures)
    if worded and worded <= units:
        return len(worded) > 1 or not body.identity
    if len(row.filled) > 1 and all(row.cells[column] == "-" for column in row.filled):
        return True
    # Words in every column of numbers, and no name that could be a student's.
    nameless = not body.identity or bool(body.identity & body.numeric)
    # An absentee's excuse repeats; a survey's questions differ from column to column.
    phrases = {row.cells[column] for column in worded if len(row.cells[column]) > _PHRASE}
    explains = len(phrases) > max(1, len(worded) // 2)
    return (nameless or explains) and len(worded) > 1 and row.filled >= body.numeric & body.usual


def _is_note(body: Body, row: Row, *, set_apart: bool) -> bool:
    if not row.words:
        return False
    first = min(row.filled)
    announced = row.is_labelled or bool(re.match(NOTE, match_key(row.first)))
    recurs = sum(other.first == row.first for other in body.top) > 1 and not row.is_labelled
    if recurs or (body.top and all(other.is_labelled for other in body.top[:3])):
        announced = False  # The data itself reads that way.
    sparse = 2 * len(row.filled) <= len(body.usual)
    if row.numbers & body.numeric:
        in_place_of_id = first in body.identity & body.numeric and len(body.identity) > 1
        anonymous = in_place_of_id and row.filled & body.identity == {first}
        return first in row.words and (anonymous or (announced and (sparse or set_apart)))
    if announced:
        return sparse or set_apart or bool(row.words & body.numeric)
    if set_apart and len({row.cells[column] for column in row.words & body.measures}) > 1:
        return True  # A legend, or the header of some statistics.
    return sparse and (set_apart or first in body.numeric & row.words or len(row.first) > _SENTENCE)


def _names_group(row: Row) -> bool:
    return bool(re.fullmatch(GROUP_HEADING, match_key(row.first)))


def _is_bracketed(text: str) -> bool:
    return text[:1] in "([（" and text[-1:] in ")]）"


def _is_unit(text: str) -> bool:
    return match_key(text) in UNITS or _is_bracketed(text)
