"""Which rows teach a model and which rows score it. Groups and cohorts are integer codes."""

import heapq
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.infra.errors import InvalidInputError

MIN_TRAINING_ROWS = 2


@dataclass(frozen=True)
class Fold:
    """Ascending row indices. No row, and no group, is on both sides."""

    train: IntArray
    test: IntArray
    # The group of every row of the table, so that a further split of `train` can respect it.
    groups: IntArray | None = None


def stratified_group_k_fold(
    y: FloatArray, count: int, groups: IntArray | None, rng: np.random.Generator
) -> list[Fold]:
    """Test every row once, in folds of like size and like targets y (n, k).

    Groups are dealt out class by class, or in order of their mean target, each to the fold that
    has the fewest rows so far. With fewer groups than `count`, each group is a fold.
    """
    group_of = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group_of)
    count = min(count, len(sizes))
    strata = _strata(y, group_of, sizes, count, rng)
    order = np.lexsort((rng.random(len(sizes)), -sizes, strata))

    fold_of = np.empty(len(sizes), dtype=np.int64)
    loads = [(0, fold) for fold in range(count)]
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, fold = loads[0]
        fold_of[group] = fold
        heapq.heapreplace(loads, (load + size, fold))
    tests = (fold_of[group_of] == fold for fold in range(count))
    return [_fold(~test, test, groups) for test in tests]


def last_rows(n: int, count: int, groups: IntArray | None) -> list[Fold]:
    """Test the last `count` of n rows, learning from the earlier rows of other groups."""
    test = np.arange(n) >= n - count
    return [_fold(~test, test, groups)]


def by_cohort(cohorts: IntArray, groups: IntArray | None) -> list[Fold]:
    """Test each cohort but the first, learning from lower-coded cohorts' rows of other groups."""
    later = np.unique(cohorts)[1:]
    if len(later) == 0:
        raise InvalidInputError("too_few_cohorts")
    return [_fold(cohorts < cohort, cohorts == cohort, groups) for cohort in later]


def inner_folds(fold: Fold, y: FloatArray, count: int, rng: np.random.Generator) -> list[Fold]:
    """Folds of `fold`'s training rows, as indices into the table; none if they are too few."""
    rows = fold.train
    try:
        inner = stratified_group_k_fold(
            y[rows], count, None if fold.groups is None else fold.groups[rows], rng
        )
    except InvalidInputError:
        return []
    return [Fold(rows[each.train], rows[each.test], fold.groups) for each in inner]


def _strata(
    y: FloatArray, group_of: IntArray, sizes: IntArray, count: int, rng: np.random.Generator
) -> IntArray:
    """Each group's commonest class, or its run of `count` neighbours in mean target."""
    means = np.column_stack([np.bincount(group_of, column) for column in y.T]) / sizes[:, None]
    if y.shape[1] > 1:
        return np.asarray(means.argmax(axis=1))
    ranks = np.argsort(np.lexsort((rng.random(len(sizes)), means[:, 0])))
    return ranks // count


def _fold(train: BoolArray, test: BoolArray, groups: IntArray | None) -> Fold:
    if groups is not None:
        train = train & ~np.isin(groups, groups[test])
    if train.sum() < MIN_TRAINING_ROWS:
        id = "too_few_rows.fold" if groups is None else "too_few_rows.groups"
        raise InvalidInputError(id, held_out=test.sum(), rows=len(test), left=train.sum())
    return Fold(np.flatnonzero(train), np.flatnonzero(test), groups)
