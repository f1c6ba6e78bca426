"""The rows and columns that the checks for leaks look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.ranks import standard_ranks
from app.predictors.inputs.features import Feature, NumberFeature
from app.predictors.training.training_set import TrainingSet
from app.tables.cells import LARGEST_NUMBER
from app.tables.table import Table

# A rule shows in this many rows as well as in a million.
MAX_ROWS = 600
ROWS_OF_A_CLASS = 30
MAX_GROUPS, MAX_GROUPINGS = 60, 50


@dataclass(frozen=True)
class Evidence:
    rows: IntArray  # (n,) indices in the training set
    # The features, and then the table's other numbers: a total may be made of those too.
    columns: Sequence[Feature]
    codes: FloatArray  # (n, columns)
    feature_count: int
    groupings: list[IntArray]  # each (n,): the levels of a column that may be the class or room

    @cached_property
    def ranks(self) -> FloatArray:
        return standard_ranks(self.codes)


def gather(table: Table, data: TrainingSet) -> Evidence:
    """Rows at random, but with enough of every class to judge by."""
    order = np.random.default_rng(0).permutation(len(data.actual))
    rare = (
        order[data.actual[order] == c][:ROWS_OF_A_CLASS] for c in range(len(data.target.classes))
    )
    count = max(MAX_ROWS, min(3 * len(data.features), 1000))
    rows = np.unique(np.concatenate([order[:count], *rare]))
    taken = {data.target.name, *(feature.name for feature in data.features)}
    others = [c.name for c in table.columns if c.type == "number" and c.name not in taken]
    values = [table.frame[name].gather(data.rows[rows]).to_numpy() for name in others]
    codes = np.column_stack([data.codes[rows], *values])
    codes[np.abs(codes) > LARGEST_NUMBER] = np.nan
    columns = [*data.features, *map(NumberFeature.named, others)]
    few = [c.name for c in table.columns if 1 < c.distinct <= min(len(rows) / 6, MAX_GROUPS)]
    levels = (table.frame[name].gather(data.rows[rows]) for name in few[:MAX_GROUPINGS])
    groupings = [each.rank("dense").fill_null(0).to_numpy().astype(np.int64) for each in levels]
    return Evidence(rows, columns, codes, len(data.features), groupings)
