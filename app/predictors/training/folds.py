"""The folds that a request asks for, from the table's id, group and cohort columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from app.engine.arrays import FloatArray, IntArray
from app.engine.validation.splitting import Fold, by_cohort, last_rows, stratified_group_k_fold
from app.infra.errors import InvalidInputError
from app.infra.messages.message import as_cells
from app.predictors.quality.reference import fingerprints
from app.predictors.training.planning import MIN_ROWS, Plan
from app.predictors.training.spec import TrainingSpec
from app.tables.periods.order import time_order
from app.tables.table import Table, group_rows

MAX_COHORTS = 50
USUAL_FOLDS, MOST_USUAL_FOLDS = 5, 15
# Rows times folds. Under this, further folds cost a second or two.
CHEAP_ROW_FOLDS = 1200
# Fewer copied rows than either of these can't move the metrics.
MIN_COPIES, LEAST_COPIED = 3, 0.02


def find_repeats(codes: FloatArray, actual: FloatArray) -> IntArray | None:
    """For each row the first that is its exact copy, if the table has copies beyond chance.

    A row that was pasted twice would be scored on its own answer. But few coarse columns make
    different people alike, and holding those out together would overstate the error.
    """
    rows = fingerprints([*codes.T, actual])
    distinct, first, which = np.unique(rows, return_index=True, return_inverse=True)
    copies = len(rows) - len(distinct)
    if copies < max(MIN_COPIES, LEAST_COPIED * len(rows)) or len(distinct) < MIN_ROWS:
        return None
    rng = np.random.default_rng(0)
    by_chance = _count_copies([rng.permutation(column) for column in [*codes.T, actual]])
    # Different people with the same features would often differ in their target.
    if by_chance > 0.05 * copies or copies < 0.8 * _count_copies(list(codes.T)):
        return None
    return np.asarray(first[which])


def _count_copies(columns: Sequence[FloatArray]) -> int:
    return len(columns[0]) - len(np.unique(fingerprints(columns)))


def read_groups(
    table: Table, plan: Plan, rows: IntArray, repeats: IntArray | None = None
) -> IntArray | None:
    """A code (n,) shared by repeats and by rows linked through a `together` column, if any are."""
    n = len(rows)
    firsts = [first_alike(table.labels(name).gather(rows)) for name in plan.together]
    firsts += [] if repeats is None else [repeats]
    if not firsts:
        return None
    ends = np.tile(np.arange(n), len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(n, n))
    count, groups = connected_components(links, directed=False)
    if count < 2:
        raise InvalidInputError("too_few_groups", columns=plan.together)
    return None if count == n else groups.astype(np.int64)


def make_folds(
    table: Table, plan: Plan, rows: IntArray, y: FloatArray, groups: IntArray | None
) -> tuple[list[Fold], list[str]]:
    """The folds, as indices into `rows`, and the cohorts in the order that was assumed."""
    spec = plan.spec
    if plan.cohort is not None:
        cohorts, order = _cohorts(table, plan.cohort, rows)
        return by_cohort(cohorts, groups), order
    if spec.validation.last_rows is not None:
        return last_rows(len(rows), spec.validation.last_rows, groups), []
    count = spec.validation.folds or _usual_folds(spec, y)
    return stratified_group_k_fold(y, count, groups, np.random.default_rng(spec.seed)), []


def _usual_folds(spec: TrainingSpec, y: FloatArray) -> int:
    """A small table misses a fifth of its rows badly, so five folds would overstate its error.

    Classes keep five: their loss moves little with the rows, and rare ones need large folds.
    """
    if y.shape[1] > 1 or spec.effort == "fast":
        return USUAL_FOLDS
    return min(max(CHEAP_ROW_FOLDS // len(y), USUAL_FOLDS), MOST_USUAL_FOLDS)


def first_alike(labels: pl.Series) -> IntArray:
    """For each row the first with the same label. A blank is like no other."""
    groups, firsts = group_rows(labels.str.to_lowercase().to_frame())
    return np.where(labels.is_null().to_numpy(), np.arange(len(labels)), firsts[groups])


def _cohorts(table: Table, name: str, rows: IntArray) -> tuple[IntArray, list[str]]:
    labels = table.labels(name).gather(rows)
    if labels.has_nulls():
        row = int(table.source_rows[rows[labels.is_null().arg_true()[0]]])
        raise InvalidInputError("missing_cohort", row=row, column=name)
    seen = labels.unique(maintain_order=True).to_list()
    if len(seen) > MAX_COHORTS:
        raise InvalidInputError("too_many_cohorts", column=name, count=len(seen), most=MAX_COHORTS)
    order: list[str] | None
    if table.column(name).type == "number" and not table.frame[name].gather(rows).has_nulls():
        order = sorted(seen, key=float)
    else:
        # The rows' order says something only if each cohort's rows stand together.
        order = time_order(seen, as_listed=len(labels.rle()) == len(seen))
    if order is None:
        raise InvalidInputError("unordered_cohorts", column=name, cohorts=as_cells(seen))
    return labels.cast(pl.Enum(order)).to_physical().to_numpy().astype(np.int64), order
