"""The rows that the checks for leaks look at, and what can be asked of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.predictors.inputs.features import Feature
from app.predictors.training.screening.copies import MAX_BANDS, looks_up, rescaled, same_order
from app.predictors.training.screening.formulas import Parts
from app.predictors.training.screening.titles import families_of, titled_total
from app.predictors.training.training_set import TrainingSet
from app.tables.cells import LARGEST_NUMBER
from app.tables.table import Table

# An exact rule shows in this many rows as well as in a million.
MAX_ROWS = 600
# The accepted chance that any of a table's honest columns lines up with the target by luck.
CHANCE = 0.01


@dataclass(frozen=True)
class Evidence:
    target: str
    features: Sequence[Feature]
    codes: FloatArray  # (n, f)
    # Number columns that are not features: a total may be made of them all the same.
    others: dict[str, FloatArray]
    titled: list[int]  # features whose headers say that they are totals


def gather(table: Table, training_set: TrainingSet, rows: IntArray) -> Evidence:
    features, target = training_set.features, training_set.target.name
    taken = {target, *(feature.name for feature in features)}
    others = {}
    for column in table.columns:
        if column.type == "number" and column.name not in taken:
            values = table.frame[column.name].gather(training_set.rows[rows]).to_numpy()
            others[column.name] = np.where(np.abs(values) <= LARGEST_NUMBER, values, np.nan)
    # Only a table built from a roster has roles, and its averages never hold the target.
    from_roster = any(column.role for column in table.columns)
    titled = [
        j
        for j, feature in enumerate(features)
        if feature.is_ranked and titled_total(feature.name, target)
    ]
    return Evidence(
        target, features, training_set.codes[rows], others, [] if from_roster else titled
    )


def some_rows(training_set: TrainingSet) -> IntArray:
    """At random, but with enough of every class to judge by."""
    order = np.random.default_rng(0).permutation(len(training_set.actual))
    classes = range(len(training_set.target.classes))
    rare = [order[training_set.actual[order] == index][:30] for index in classes]
    return np.unique(
        np.concatenate([order[: max(MAX_ROWS, min(3 * len(training_set.features), 1000))], *rare])
    )


def copies_of(
    evidence: Evidence,
    y: FloatArray,
    *,
    ordered: bool = True,
    classes: bool = False,
    by_blanks: bool = True,
) -> list[int]:
    features, codes = evidence.features, evidence.codes
    limit = np.log(CHANCE / len(features))

    def is_copy(feature: Feature, x: FloatArray) -> bool:
        chances = [same_order(x, y, x_ordered=feature.is_ranked, y_ordered=ordered)]
        if classes:
            chances += [looks_up(x, y), looks_up(y, x)]
        if by_blanks and (blank := np.isnan(x)).any() and not blank.all():
            # A resit mark is blank exactly for those who passed. Work that was never handed in
            # is blank for the lowest scorers, but as a cause.
            lowest = not classes and y[blank].mean() < y.mean()
            chances.append(
                same_order(1.0 * blank, y, x_ordered=True, y_ordered=ordered, causes=lowest)
            )
        return min(chances) < limit or (not classes and feature.is_numeric and rescaled(x, y))

    return [j for j, feature in enumerate(features) if is_copy(feature, codes[:, j])]


def is_mark(evidence: Evidence, j: int, classes: FloatArray) -> bool:
    """A number that varies within every class, unlike a flag, credits earned or a resit mark."""
    x = evidence.codes[:, j]
    within = [x[(classes == each) & ~np.isnan(x)] for each in np.unique(classes)]
    if not evidence.features[j].is_numeric or any(len(each) == 0 for each in within):
        return False
    varies = all(len(each) < 5 or np.ptp(each) > 0 for each in within)
    return varies and len(np.unique(np.concatenate(within))) > MAX_BANDS


def parts_of(
    evidence: Evidence, y: FloatArray, leaks: Collection[int]
) -> tuple[list[int], Parts, BoolArray]:
    """Number features that are no leaks; y, those and other numbers; and the rows that have y."""
    features, known = evidence.features, ~np.isnan(y)
    numbers = [
        j
        for j, feature in enumerate(features)
        if feature.is_numeric and j not in leaks and not rescaled(evidence.codes[:, j], y)
    ]
    others = {name: x for name, x in evidence.others.items() if not rescaled(x, y)}
    values = np.column_stack([y, evidence.codes[:, numbers], *others.values()])
    headers = [evidence.target, *(features[j].name for j in numbers), *others]
    return numbers, Parts.of(values[known], families_of(headers)), known
