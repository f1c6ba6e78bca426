"""Total and average rows. A label alone never proves one: its shape or its numbers must too."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import SupportsFloat

import numpy as np
from numpy.typing import NDArray

from app.tables.columns import fold
from app.tables.inference.numbers import Floats, parse_numbers
from app.tables.layout.body import Body
from app.tables.layout.rows import Row
from app.tables.profiling import grade_scale
from app.tables.vocabulary import NAMES_TOO, SUMMARIES

_CHECKED_COLUMNS = 12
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
    scored = [row.index for row in body.bottom if row.numbers & body.measures]
    last_data = max((index for index in scored if index not in labelled), default=-1)
    numbers = _Numbers(body, data)
    proven, doubtful = [], []
    for (label, statistic), rows in by_label.items():
        if label not in NAMES_TOO and all(body.is_nobody(row, column) for row, column in rows):
            proven += [row.index for row, _ in rows]
        elif len(rows) > 1 or rows[0][0].index < last_data:
            # In the middle of a table, only sums are too exact to be chance.
            if statistic == "sum" and numbers.are_subtotals([row for row, _ in rows]):
                proven += [row.index for row, _ in rows]
        elif body.follows_blank(row := rows[0][0]) or (
            statistic != "other" and numbers.agree(row, statistic, data)
        ):
            proven.append(row.index)
        else:
            doubtful.append(row)
    # Max and Min may be students with the top or bottom marks, but not among other summaries.
    agreeing = [row.index for row in doubtful if numbers.agree(row, "other", data)]
    if len(agreeing) > 1 or any(index > last_data for index in proven):
        start = min([index for index in proven if index > last_data] + agreeing)
        proven += [row.index for row in doubtful if row.index >= start]
    proven += _unlabelled(body, numbers, data)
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
            decimals = re.search(r"[.,](\d+)\D*$", row.cells[column])
            rounding = 0.51 * 10.0 ** -min(len(decimals[1]) if decimals else 0, 6)
            agreeing += np.isfinite(values[indices]).sum() > 1 and any(
                abs(float(measure(values[indices])) - values[row.index]) <= rounding
                for measure in _STATISTICS[statistic]
            )
        return 2 * agreeing > len(columns)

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
        if grade_scale({other.cells[column] for other in body.top if column in other.words}):
            continue  # Among Good and Poor, Average is a rating.
        label = _DECORATION.sub("", fold(row.cells[column]))
        for statistic, pattern in SUMMARIES.items():
            if re.fullmatch(pattern, label):
                by_label[label, statistic].append((row, column))
    return by_label


def _unlabelled(body: Body, numbers: _Numbers, data: NDArray[np.int64]) -> list[int]:
    """A last row that belongs to nobody, or is set apart, and holds the sums or the means."""
    row = next((row for row in reversed(body.bottom) if row.numbers & body.measures), None)
    if row is None or len(data) < 3:
        return []
    label = min(row.words, default=-1)
    anonymous = bool(body.identity) and not body.identity & row.filled
    if not (anonymous or body.is_nobody(row, label) or body.follows_blank(row)):
        return []
    others = data[data != row.index]
    # One rounded mean can agree by chance.
    statistics = ("sum", "mean") if len(row.numbers & body.measures) > 1 else ("sum",)
    return [row.index] if any(numbers.agree(row, name, others) for name in statistics) else []
