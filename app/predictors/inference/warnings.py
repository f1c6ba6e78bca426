"""The warnings that a prediction can carry. None quotes a cell, so one serves many rows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.infra.messages.message import Message
from app.predictors.inputs.features import Feature

# A warning and the rows that it applies to.
Caution = tuple[IntArray, Message]

NO_SKILL = Message("no_better_than_baseline.prediction")

# For one row. A warning for every cell of a wide table would be a hundred times its size.
MAX_CELL_WARNINGS = 20
MORE_WARNINGS = Message("more_warnings", most=MAX_CELL_WARNINGS)


def no_interval(coverage: float, rows: int) -> Message:
    most = np.floor(1e4 * rows / (rows + 1)) / 1e4
    return Message("no_interval", rows=rows, coverage=coverage, most=most)


def cell_cautions(features: Sequence[Feature], codes: FloatArray, odd: BoolArray) -> list[Caution]:
    """Warnings for the `odd` cells (m, f): blank, or unlike any in training."""
    rows, columns = np.divmod(np.flatnonzero(odd), len(features))
    blank = np.isnan(codes[rows, columns])
    # One kind for each warning: a feature's blanks, then its unfamiliar values.
    kinds = 2 * columns + ~blank
    if blank.any():
        news = ~blank | np.array([not feature.missing for feature in features])[columns]
        rows, kinds = rows[news], kinds[news]
    overflow: list[Caution] = []
    if len(features) > MAX_CELL_WARNINGS:
        place = np.arange(len(rows)) - np.searchsorted(rows, rows)
        if (crowded := rows[place == MAX_CELL_WARNINGS]).size:
            overflow = [(crowded, MORE_WARNINGS)]
            rows, kinds = rows[place < MAX_CELL_WARNINGS], kinds[place < MAX_CELL_WARNINGS]
    rows = rows[kinds.argsort(kind="stable")]
    cautions, start = [], 0
    for kind, count in enumerate(np.bincount(kinds).tolist()):
        if count:
            feature = features[kind // 2]
            warning = feature.unfamiliar if kind % 2 else feature.absent
            cautions.append((rows[start : start + count], warning))
            start += count
    return cautions + overflow


def gap_cautions(
    features: Sequence[Feature], leaned_on: BoolArray, widened: BoolArray, *, classes: bool
) -> list[Caution]:
    """Warnings for the `widened` rows (m,), naming the `leaned_on` features (m, f) they lack."""
    cautions = [
        (np.flatnonzero(leaned_on[:, j]), _less_certain(features[j].name, classes))
        for j in np.flatnonzero(leaned_on.any(axis=0)).tolist()
    ]
    if (together := widened & ~leaned_on.any(axis=1)).any():
        cautions.append((np.flatnonzero(together), _less_certain(None, classes)))
    return cautions


@lru_cache(maxsize=1024)
def _less_certain(column: str | None, classes: bool) -> Message:
    effect = Message("effect.probabilities" if classes else "effect.interval")
    id = "less_certain.several" if column is None else "less_certain.one"
    return Message(id, column=column, effect=effect)
