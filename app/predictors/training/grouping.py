"""Rows that belong together, such as one sample's readings. Each would give the others away."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import bdtrc, fdtrc

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.sampling import sample_rows
from app.engine.ranks import standard_ranks, standard_scores
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.quality.reference import fingerprints
from app.predictors.training.planning import MIN_ROWS, Plan
from app.predictors.training.training_set import TrainingSet
from app.tables.columns import Column
from app.tables.row_lists import row_list
from app.tables.table import Table, group_rows

# Fewer copied rows than either of these can't move the metrics.
MIN_COPIES, LEAST_COPIED = 3, 0.02
MAX_UNIT_ROWS = 50
# The share of a column's variance that lies between units, from which their rows are alike.
ALIKE = 0.5
CHANCE = 1e-4
MAX_COMPARED = 20
# Distances to try, in standard deviations a column, each 1.2 times the one before.
RADII = 0.005 * 1.2 ** np.arange(27)
MAX_NEAR_ROWS, MAX_PROBED_ROWS, MAX_NEIGHBOURS, MIN_CLUSTERS = 20_000, 200, 100, 5


@dataclass(frozen=True)
class Grouping:
    columns: list[str]  # those whose repeated values never straddle a fold
    groups: IntArray | None  # (n,) None if every row stands alone


def find_groups(table: Table, plan: Plan, data: TrainingSet) -> tuple[Grouping, TrainingSet]:
    """The groups, and the training set with its notices and without the columns that name them."""
    columns = list(plan.together)
    units = [] if plan.spec.validation.keep_together else _unit_columns(table, plan, data)
    if units and units[0].name not in columns:
        columns.append(units[0].name)
        data = data.noting(Message("ids_kept_together", column=units[0].name))
    labels = {c.name for c in units if not _is_quantity(c)} - plan.selection.named
    reason = Message("other_role.group")
    data = data.without({j: reason for j, f in enumerate(data.features) if f.name in labels})

    n = len(data.rows)
    firsts = [first_alike(table.labels(name).gather(data.rows)) for name in columns]
    if (repeats := find_repeats(data.codes, data.actual)) is not None:
        id = "repeated_rows"
    elif not units and (repeats := _near_repeats(data.codes, data.scores)) is not None:
        id = "repeated_rows.nearly"
    if repeats is not None:
        firsts.append(repeats)
        copies = table.source_rows[data.rows][repeats != np.arange(n)]
        data = data.noting(Message(id, rows=row_list(copies)))
    if not firsts:
        return Grouping(columns, None), data
    groups = _linked(np.tile(np.arange(n), len(firsts)), np.concatenate(firsts), n)
    if not groups.any():
        raise InvalidInputError("too_few_groups", columns=columns)
    return Grouping(columns, None if groups.max() == n - 1 else groups), data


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


def first_alike(labels: pl.Series) -> IntArray:
    """For each row the first with the same label. A blank is like no other."""
    groups, firsts = group_rows(labels.str.to_lowercase().to_frame())
    return np.where(labels.is_null().to_numpy(), np.arange(len(labels)), firsts[groups])


def _linked(starts: IntArray, ends: IntArray, n: int) -> IntArray:
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(n, n))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def _near_repeats(codes: FloatArray, scores: FloatArray | None) -> IntArray | None:
    """For each row the first of its cluster, if most rows lie in tight clusters far apart."""
    n = len(codes)
    fine = (c for c in codes.T if n <= MAX_NEAR_ROWS and len(np.unique(c)) > max(n / 4, MIN_ROWS))
    if len(chosen := [*islice(fine, MAX_COMPARED)]) < 2:
        return None
    points = standard_scores(np.column_stack(chosen if scores is None else [*chosen, scores]))
    points /= np.sqrt(points.shape[1])
    probed = points[sample_rows(n, MAX_PROBED_ROWS, np.random.default_rng(0))]
    distances = cdist(probed, points).ravel()
    counts = np.searchsorted(np.sort(distances[distances < RADII[-1]]), RADII) - len(probed)
    near, wider = counts[:-2], counts[2:]
    # Among rows that are merely dense, even along a line, 1.44 times the reach holds 1.44 times the
    # neighbours. Around a cluster there is a gap.
    has_gap = (wider < 1.35 * near) & (bdtrc(near // 2 - 1, wider // 2, 0.55) < 10 * CHANCE)
    has_gap &= (near > 0.7 * len(probed)) & (
        near < min(MAX_NEIGHBOURS, n / MIN_CLUSTERS) * len(probed)
    )
    if not has_gap.any():
        return None
    radius = RADII[1 + np.where(has_gap, wider / np.maximum(near, 1), np.inf).argmin()]
    starts, ends = KDTree(points).query_pairs(radius, output_type="ndarray").T
    groups = _linked(starts, ends, n)
    firsts, sizes = np.unique(groups, return_index=True, return_counts=True)[1:]
    return firsts[groups] if len(firsts) >= MIN_CLUSTERS and sizes.max() < n / 3 else None


def _unit_columns(table: Table, plan: Plan, data: TrainingSet) -> list[Column]:
    """The columns whose values each gather a few rows that are alike, the likeliest id first.

    Rows of one school are a little alike; those of one person or sample are much alike.
    """
    fitting = [
        column
        for column in table.columns
        if column.name not in (data.target.name, plan.time_column, *plan.cohorts)
        and column.distinct >= MIN_ROWS
        and 1.1 < (table.row_count - column.missing) / column.distinct <= MAX_UNIT_ROWS
    ]
    if not fitting:
        return []
    names = np.array([feature.name for feature in data.features[:MAX_COMPARED]])
    y = data.actual if data.scores is None else data.scores
    ranks = standard_ranks(np.column_stack([y, data.codes[:, :MAX_COMPARED]]))
    found = []
    for column in fitting:
        compared = ranks[:, np.r_[True, names != column.name]]
        if likeness := _likeness(table.frame[column.name].gather(data.rows), compared):
            found.append((_is_quantity(column), -likeness, column))
    return [column for *_, column in sorted(found, key=lambda each: each[:2])]


def _likeness(values: pl.Series, ranks: FloatArray) -> float:
    """How alike rows with one value are in the target, which is first in `ranks`, and the rest.

    They are set against rows with the next value, since equal marks go with alike students too.
    Gives 0 unless they are as alike as one person's rows.
    """
    if values.dtype == pl.Float64 and (values != values.floor()).any():
        return 0.0
    rows = np.random.default_rng(0).permutation(np.flatnonzero(values.is_not_null()))
    codes = values.rank("dense").to_numpy()[rows]
    order = np.argsort(codes, kind="stable")
    same, sizes = np.diff(codes[order]) == 0, np.unique(codes, return_counts=True)[1]
    if same.sum() < MIN_ROWS or len(sizes) < MIN_ROWS:
        return 0.0
    if (size := sizes @ sizes / sizes.sum()) > min(MAX_UNIT_ROWS, len(rows) / 5):
        return 0.0
    steps = np.diff(ranks[rows[order]], axis=0) ** 2
    between = steps[~same].mean(axis=0) if values.dtype != pl.String else 2 * ranks.var(axis=0)
    ratios = (between + 1e-9) / (steps[same].mean(axis=0) + 1e-9)
    target, *rest = 1 - 1 / ratios
    # A column that is the same in most rows is the same within most groups.
    is_varied = np.mean(ranks == np.median(ranks, axis=0), axis=0)[1:] < 0.7
    inputs = float(np.median(np.compress(is_varied, rest))) if is_varied.any() else 0.0
    # Neighbouring steps share a row, which leaves two thirds of their freedom.
    freedom = 2 / 3 * len(sizes), 2 / 3 * same.sum()
    evidence = fdtrc(*freedom, ratios[0])
    by_inputs = inputs > ALIKE and evidence * fdtrc(*freedom, 1 / (1 - inputs + 1e-9)) < CHANCE / 10
    # A few kinds with many rows each, such as materials, will come again.
    by_target = target > ALIKE and evidence < CHANCE and len(sizes) >= max(15, 2 * size)
    return float(target + inputs + 1) if by_inputs or by_target else 0.0


def _is_quantity(column: Column) -> bool:
    """A number that is neither a count from one nor a long code may be a dose: it stays in use."""
    if column.min is None or column.max is None:
        return False
    is_count = column.min <= 101 and column.max - column.min < 1.2 * column.distinct
    return not (is_count or column.min >= 1000)
