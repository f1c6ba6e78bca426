"""Which of the labels that a model keeps would tell of a single person."""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from app.engine.arrays import IntArray
from app.predictors.inputs.coding import NO, YES
from app.tables.columns import Column
from app.tables.inference.roles import header_role
from app.tables.keys import match_key, plain_words
from app.tables.table import Table
from app.tables.vocabulary import GROUP

# A label that fewer people share than this could be a name or a remark.
MIN_PEOPLE = 5
# More labels than an outcome usually has, and as many as a small class has students.
MANY = 8
# One person's rows, as in a table of a year's weeks.
MAX_OWN_ROWS = 50
FULL_MARK = 100
REMARK_WORDS, REMARK_LETTERS = 4, 25

_FULL_NAME = re.compile(r"[^\W\d]+([ ,.'-]+[^\W\d]+)+\.?|[\u3400-\u9fff\uac00-\ud7a3]{2,4}")


@dataclass(frozen=True)
class Labels:
    column: Column
    # By `match_key`, how many have each label.
    counts: Mapping[str, float]
    # Otherwise nothing tells whose each row is, and the counts are of rows.
    counts_people: bool

    @classmethod
    def of(cls, table: Table, name: str, rows: IntArray, people: IntArray | None) -> Self:
        """`people` numbers the person behind each of the rows."""
        whose = rows if people is None else people
        frame = pl.DataFrame({"label": table.labels(name).gather(rows), "person": whose})
        counts: Counter[str] = Counter()
        for label, count in frame.drop_nulls().group_by("label").n_unique().iter_rows():
            counts[match_key(label)] += count
        return cls(table.column(name), counts, people is not None)

    def personal(self, labels: Iterable[str]) -> list[str]:
        """Hiding a level costs little, so any doubt is enough."""
        if self.column.type == "number":
            # The bands of a subgroup report are not among its cells.
            return self._rare(label for label in labels if match_key(label) in self.counts)
        if _holds_people(self.column) or self._could_be_people():
            return list(labels)
        return self._rare(labels)

    def name_people(self, classes: Collection[str]) -> bool:
        """This closes a model to low roles, so a few rare classes are outcomes like the others."""
        rare = self._rare(classes)
        return (
            _holds_people(self.column)
            or len(rare) >= max(MANY, len(classes) / 2)
            or any(len(c.split()) >= REMARK_WORDS or len(c) >= REMARK_LETTERS for c in rare)
            or (self._could_be_people() and _are_full_names(classes))
        )

    def _rare(self, labels: Iterable[str]) -> list[str]:
        shared = {key for key, count in self.counts.items() if count >= MIN_PEOPLE} | YES | NO
        return (
            []
            if self.column.ordered
            else [each for each in labels if match_key(each) not in shared]
        )

    def _could_be_people(self) -> bool:
        """Many labels with a few rows each, and no id to show that those are different people's."""
        if self.counts_people or self.column.ordered or _holds_groups(self.column):
            return False
        return len(self.counts) >= MANY and statistics.median(self.counts.values()) <= MAX_OWN_ROWS


def series_name_people(column: Column, ids: Collection[str], low: float, high: float) -> bool:
    """For series with these ids, whose values run from `low` to `high`."""
    if _holds_people(column) or _holds_groups(column):
        return _holds_people(column)
    return len(ids) >= MANY and ((low >= 0 and high <= FULL_MARK) or _are_full_names(ids))


def _holds_people(column: Column) -> bool:
    role = header_role(column.name)
    is_named_so = role in ("person_id", "name") or (role == "person" and column.distinct > 2)
    return column.type in ("id", "text") or is_named_so


def _holds_groups(column: Column) -> bool:
    """No count can tell a school's rows from a student's, so its header has to."""
    return re.fullmatch(GROUP, plain_words(column.name)) is not None


def _are_full_names(labels: Collection[str]) -> bool:
    """Unlike people, schools and courses tend to share a word, or in Chinese an ending."""
    names = [label for label in labels if _FULL_NAME.fullmatch(label)]
    words = Counter(w for name in names for w in set(name.split() if " " in name else name[-1]))
    return 2 * len(names) > len(labels) and 3 * max(words.values()) <= len(names)
