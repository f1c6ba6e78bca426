"""Total and average rows. A label alone never proves one: its shape or its numbers must too."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import SupportsFloat

import numpy as np
from numpy.typing import NDArray

from app.tables.columns import grade_scale
from app.tables.inference.numbers import Floats, parse_numbers
from app.tables.keys import match_key
from app.tables.layout.body import Body
from app.tables.layout.rows import Row
from app.tables.vocabulary import NAMES_TOO, SUMMARIES, SUMMARY_WORDS

_CHECKED_COLUMNS = 12
_LAST_ROWS = 4
_SUM_OVER_LARGEST = 2
_DECORATION = re.compile(r"(?<=[一-鿿]) |( (score|mark|grade)s?)?( ?\(.*\))?[: ]*$")

_STATISTICS: dict[str, tuple[Callable[[Floats], SupportsFloat], ...]] = {
    "sum": (np.nansum,),
    "mean": (np.nanmean, lambda values: np.nansum(values) / len(values)),
    "other": (np.nanmax, np.nanmin, np.nanmedian, len, lambda values: np.nanstd(values, ddof=1)),
}


def summaries(body: Body, left_out: NDArray[np.bool_]) -> tuple[list[int], list[int]]:
    """The rows shown to be summaries, and those at the end that are only labelled like one."""
    by_label = _labelled_rows(body)
    labelled = {row.index for rows in by_label.values() for row, _ in rows}
    data = body.indices[~left_out[body.indices] & ~np.isin(body.indices, list(labelled))]
    numbers = _Numbers(body, data)
    unlisted = _unlisted(body, numbers, data)
    data = data[~np.isin(data, unlisted)]
    scored = {row.index for row in body.bottom if row.numbers & body.measures}
    first_data = data[0] if len(data) else 0
    last_data = max(scored.difference(labelled, unlisted), default=-1)
    proven, doubtful = [], []
    for (label, statistic), rows in by_label.items():
        if label not in NAMES_TOO and all(body.is_nobody(row, column) for row, column in rows):
            proven += [row.index for row, _ in rows]
        elif len(rows) > 1 or first_data < rows[0][0].index < last_data:
            # In the middle of a table, only sums are too exact to be chance.
            if statistic == "sum" and numbers.are_subtotals([row for row, _ in rows]):
                proven += [row.index for row, _ in rows]
        elif (body.follows_blank(row := rows[0][0]) and row.index > last_data) or (
            label not in NAMES_TOO and numbers.agree(row, statistic, data)
        ):
            proven.append(row.index)
        elif row.index > last_data:
            doubtful.append(row)
    # Max and Min may be students with the top or bottom marks, but not among other summaries.
    agreeing = [row.index for row in doubtful if numbers.agree(row, "other", data)]
    if len(agreeing) > 1 or any(index > last_data for index in proven):
        start = min([index for index in proven if index > last_data] + agreeing)
        proven += [row.index for row in doubtful if row.index >= start]
    proven += unlisted
    named = {
        row.index for (label, _), rows in by_label.items() if label in NAMES_TOO for row, _ in rows
    }
    return proven, [row.index for row in doubtful if row.index not in {*proven, *named}]


class _Numbers:
    """Checks rows against statistics of the data, parsing a column only when it is needed."""

    def __init__(self, body: Body, data: NDArray[np.int64]) -> None:
        self._body, self._data = body, data
        self._columns: dict[int, Floats] = {}

    def agree(self, row: Row, statistic: str, indices: NDArray[np.int64]) -> bool:
        columns = sorted(row.numbers & self._body.measures)[:_CHECKED_COLUMNS]
        agreeing = 0
        for column in columns:
            values = self._column(column)
            rounding = 0.51 * 10.0 ** -min(_decimals(row, column), 6)
            agreeing += np.isfinite(values[indices]).sum() > 1 and any(
                abs(float(measure(values[indices])) - values[row.index]) <= rounding
                for measure in _STATISTICS[statistic]
            )
        return 2 * agreeing > len(columns)

    def stands_out(self, row: Row, statistic: str) -> bool:
        """Whether it is unlike data in several columns: larger as a sum, or finer as a mean."""
        others = self._body.bottom[: max(2, len(self._body.bottom) - _LAST_ROWS)]
        columns = sorted(row.numbers & self._body.measures)[:_CHECKED_COLUMNS]

        def is_unlike(column: int) -> bool:
            if statistic == "mean":
                return all(_decimals(row, column) > _decimals(other, column) for other in others)
            nearby = [other.number(column) for other in others if column in other.numbers]
            return row.number(column) > _SUM_OVER_LARGEST * max(nearby, default=np.inf) > 0

        return sum(map(is_unlike, columns)) > 1

    def are_subtotals(self, rows: list[Row]) -> bool:
        start = 0
        for row in rows:
            end = int(np.searchsorted(self._data, row.index))
            if not any(self.agree(row, "sum", self._data[first:end]) for first in (start, 0)):
                return False
            start = end
        return True

    def _column(self, column: int) -> Floats:
        if column not in self._columns:
            self._columns[column] = parse_numbers(self._body.cells.to_series(column)).likeliest()
        return self._columns[column]


def _labelled_rows(body: Body) -> dict[tuple[str, str], list[tuple[Row, int]]]:
    """By label and statistic: the rows that carry it, each with the label's column."""
    anywhere = body.first_cells.str.contains(rf"(?i)^(?:{'|'.join(SUMMARIES.values())})\s*[:：]?$")
    rows = {row.index: row for row in [*body.rows_where(anywhere), *body.bottom]}
    by_label = defaultdict(list)
    for _, row in sorted(rows.items()):
        if not row.words:
            continue
        column = min(row.words)
        if _holds_ratings(body, column):
            continue
        label = _DECORATION.sub("", match_key(row.cells[column]))
        for statistic, pattern in SUMMARIES.items():
            if re.fullmatch(pattern, label):
                by_label[label, statistic].append((row, column))
    return by_label


def _unlisted(body: Body, numbers: _Numbers, data: NDArray[np.int64]) -> list[int]:
    """Last rows that hold the sums or the means of those above, under no label that is listed."""
    last = set(data[-len(body.bottom) :].tolist())
    scored = [row for row in body.bottom if row.numbers & body.measures and row.index in last]
    for count in range(min(_LAST_ROWS, len(scored)), 0, -1):
        above = data[: np.searchsorted(data, scored[-count].index)]
        if len(above) > 1 and all(_sums_up(body, numbers, row, above) for row in scored[-count:]):
            return [row.index for row in scored[-count:]]
    return []


def _sums_up(body: Body, numbers: _Numbers, row: Row, above: NDArray[np.int64]) -> bool:
    label = min(row.words, default=-1)
    anonymous = bool(body.identity) and not body.identity & row.filled
    apart = anonymous or body.is_nobody(row, label) or body.follows_blank(row)
    # One rounded mean can agree by chance.
    likely = {"sum": apart, "mean": apart and len(row.numbers & body.measures) > 1}
    text = row.cells[label] if row.words else ""
    # A row with its own id, or with a label that data rows have too, is somebody's.
    if text and body.identity & row.filled == {label} and not _is_level(body, label, text):
        for name, words in SUMMARY_WORDS.items():
            likely[name] |= bool(re.search(words, match_key(text))) or numbers.stands_out(row, name)
    return any(numbers.agree(row, name, above) for name in likely if likely[name])


def _is_level(body: Body, column: int, text: str) -> bool:
    return sum(row.cells[column] == text for row in body.bottom) > 1 or _holds_ratings(body, column)


def _holds_ratings(body: Body, column: int) -> bool:
    """Among Good and Poor, Average is a rating."""
    return bool(grade_scale({row.cells[column] for row in body.top if column in row.words}))


def _decimals(row: Row, column: int) -> int:
    decimals = re.search(r"[.,](\d+)\D*$", row.cells[column])
    return len(decimals[1]) if decimals else 0
