"""The ways in which gradebooks add marks up, each as terms that a total is a weighted sum of."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.predictors.training.screening.copies import rounding_step

MAX_DROPPED = 3
MAX_PARTS_TO_DROP_FROM = 40
# Dropping marks bends a sum only a little: a plain one leaves at most this share of its variance.
NEARLY_A_SUM = 0.06

# Terms (n, t), the first of which is the first part, and the steps (t,) they were rounded to.
Terms = tuple[FloatArray, FloatArray]


@dataclass(frozen=True)
class Parts:
    """Columns that a total may be made of."""

    values: FloatArray  # (n, p), NaN where blank
    steps: FloatArray  # (p,)
    families: IntArray  # (p,) shared by the likes of Quiz 1 and Quiz 2; -1 if titled as a total

    @classmethod
    def of(cls, values: FloatArray, families: IntArray) -> Self:
        return cls(values, np.array([rounding_step(column) for column in values.T]), families)

    def only(self, columns: IntArray) -> "Parts":
        return Parts(self.values[:, columns], self.steps[columns], self.families[columns])


def formulas(total: FloatArray, parts: Parts) -> Iterator[Terms]:
    """The plainest first."""
    values, steps = parts.values, parts.steps
    blank, zeros = np.isnan(values), np.nan_to_num(values)
    yield values, steps  # If the total knows marks that the export lacks, complete rows can tell.
    if blank.any():
        yield zeros, steps
        # An excused part counts at the row's own percentage, which is the total itself.
        excused = blank[:, blank.any(axis=0) & (blank.mean(axis=0) < 0.6)] * total[:, None]
        yield np.hstack([zeros, excused]), np.pad(steps, (0, excused.shape[1]))
    # Marks that share one weight are one term, so few rows can prove a total of many.
    yield from _pooled(parts, parts.families)
    if len(np.unique(parts.families[1:])) > 1:
        yield from _pooled(parts, np.minimum(parts.families, 0))
    if 2 < values.shape[1] <= MAX_PARTS_TO_DROP_FROM:
        yield from _with_lowest_dropped(total, values, steps)
        if blank.any():
            yield from _with_lowest_dropped(total, zeros, steps)


def _pooled(parts: Parts, families: IntArray) -> Iterator[Terms]:
    """Each family's sum; then, with blanks, its mean. The first part stands alone."""
    members = families[:, None] == np.unique(families[families >= 0])
    members[0] = False
    members = np.column_stack([np.arange(len(families)) == 0, members[:, members.any(axis=0)]])
    sizes = members.sum(axis=0)
    if sizes.max() < 2:
        return
    sums, steps = np.nan_to_num(parts.values) @ members, np.sqrt(parts.steps**2 @ members)
    yield sums, steps
    counts = (~np.isnan(parts.values)).astype(np.float64) @ members
    if (counts < sizes).any():
        yield sums / np.where(counts > 0, counts, np.nan), steps / sizes


def _with_lowest_dropped(
    total: FloatArray, values: FloatArray, steps: FloatArray
) -> Iterator[Terms]:
    """The parts, less the lowest of whichever sets of them best explain what a plain sum leaves."""
    rows = ~np.isnan(total + values.sum(axis=1))
    if rows.sum() < values.shape[1] + 10:
        return
    goal, marks, terms = total[rows] - total[rows].mean(), values[rows], values
    chosen: BoolArray | None = None
    depth = 0
    for _ in range(MAX_DROPPED):
        basis = np.linalg.qr(np.column_stack([np.ones(len(goal)), terms[rows]]))[0]
        left = goal - basis @ (basis.T @ goal)
        if not 1e-12 * (goal @ goal) < left @ left < NEARLY_A_SUM * (goal @ goal):
            return
        best, gain = _best_set(marks, basis, left)
        deeper = 0.0
        if chosen is not None and chosen.sum() > depth + 2:
            deeper = _gains(np.sort(marks[:, chosen])[:, [depth + 1]], basis, left)[0]
        if max(gain, deeper) < 0.25 * (left @ left):
            return
        chosen, depth = (chosen, depth + 1) if deeper > gain else (best, 0)
        terms = np.column_stack([terms, -np.sort(values[:, chosen])[:, depth]])
        yield terms, np.pad(steps, (0, terms.shape[1] - len(steps)))


def _best_set(marks: FloatArray, basis: FloatArray, left: FloatArray) -> tuple[BoolArray, float]:
    """From the best run of neighbouring columns, add or remove one at a time while that helps."""
    count = marks.shape[1]
    starts, ends = np.triu_indices(count)
    sets = (starts[:, None] <= np.arange(count)) & (np.arange(count) <= ends[:, None])
    lowest = np.hstack([np.minimum.accumulate(marks[:, j:], axis=1) for j in range(count)])
    best, gain = sets[0], 0.0
    while (gains := _gains(lowest, basis, left)).max() > gain * (1 + 1e-9):
        best, gain = sets[gains.argmax()], float(gains.max())
        sets = best ^ np.eye(count, dtype=np.bool_)
        sets = sets[sets.any(axis=1)]
        lowest = np.column_stack([marks[:, each].min(axis=1) for each in sets])
    return best, gain


def _gains(lowest: FloatArray, basis: FloatArray, left: FloatArray) -> FloatArray:
    """The fall in squared error from subtracting each column of `lowest` (n, s)."""
    new = lowest - basis @ (basis.T @ lowest)
    lengths = (new**2).sum(axis=0)
    useful = lengths > 1e-12 * (lowest**2).sum(axis=0)
    return np.asarray(np.minimum(left @ new, 0) ** 2 / np.where(useful, lengths, np.inf))
