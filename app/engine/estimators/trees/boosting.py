"""Gradient boosting whose trees grow bolder as it goes on.

Early trees are shallow, see half of the rows and take small steps, which suits noisy targets. Late
ones are deep and see nearly everything, which suits precise ones. So the number of rounds alone
sets the model's capacity. scikit-learn grows each tree; its leaves take a Newton step on all rows.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import FloatArray
from app.engine.estimators.classes import with_absent_classes
from app.engine.estimators.trees.forest import Tree

MOST_BINS = 250
# The schedule: each setting moves geometrically from its first value to its second.
LEARNING_RATE = (0.03, 0.2)
ROW_SHARE = (0.5, 0.95)
COLUMN_SHARE = (0.4, 0.6)
LEAF_ROWS = (4, 1)
FIRST_DEPTH = 4
SCHEDULE_ROUNDS = 250
LEAF_PENALTY = 3.0
# Most trees cut at random places, which is quicker and gives smoother functions than the best cuts.
BEST_CUT_EVERY = 3
RANDOM_CUT_COLUMN_FACTOR = 1.5
# The most rows and columns from which a tree takes its shape.
BEST_CUT_ROWS = 2000
RANDOM_CUT_ROWS = 5000
MOST_CELLS_PER_CUT = 60_000
COLUMNS_ALWAYS_ALLOWED = 48


@dataclass(frozen=True)
class Bins:
    """Rows as ranks, so that float32 loses nothing and random cuts ignore a column's scale."""

    codes: NDArray[np.float32]  # (n, d)
    edges: FloatArray  # (d, MOST_BINS) a value above edge b has a code above b

    @classmethod
    def fit(cls, X: FloatArray) -> Self:
        codes = np.empty(X.shape, np.float32)
        edges = np.full((X.shape[1], MOST_BINS), np.inf)
        for j, column in enumerate(X.T):
            values, ranks, counts = np.unique(column, return_inverse=True, return_counts=True)
            # Each bin's last value, but for the top bin's.
            tops = np.arange(len(values) - 1)
            if len(values) > MOST_BINS:
                marks = np.arange(1, MOST_BINS) * len(X) / MOST_BINS
                tops = np.intersect1d(tops, counts.cumsum().searchsorted(marks))
            middles = values[tops] / 2 + values[tops + 1] / 2
            # Between neighbouring floats, the middle can round up to the greater.
            edges[j, : len(tops)] = np.where(middles < values[tops + 1], middles, values[tops])
            codes[:, j] = tops.searchsorted(np.arange(len(values)))[ranks]
        return cls(codes, edges)


class Booster:
    """Learns from the first `n_train` rows of codes (n, d) and y (n, k); the rest are held out."""

    def __init__(
        self, codes: NDArray[np.float32], y: FloatArray, n_train: int, depth: int, seed: int
    ) -> None:
        self._codes, self._n_train, self._depth = codes, n_train, depth
        # Outputs run along the first axis: numpy reduces over a short last axis slowly.
        self._targets = np.ascontiguousarray(y.T)
        mean = with_absent_classes(y[:n_train]).mean(axis=0)
        self.bias: FloatArray = mean if len(mean) == 1 else np.log(mean)
        self._scores = np.repeat(self.bias[:, None], len(y), axis=1)
        self._answers = self._link()
        self._rng = np.random.default_rng(seed)
        self._tree_rng = np.random.RandomState(seed)
        self._grown: list[tuple[Any, FloatArray]] = []

    def grow(self, stride: int) -> None:
        """Add one tree, which stands for `stride` rounds of the schedule."""
        k, n_train = len(self.bias), self._n_train
        stage = min(1.0, (len(self._grown) + 1) * stride / SCHEDULE_ROUNDS)
        answers = self._answers[:, :n_train]
        residuals = self._targets[:, :n_train] - answers
        tree = self._shape_tree(residuals[:1] if k == 2 else residuals, stage)

        leaf = tree.apply(self._codes)
        curvatures = [None] if k == 1 else answers * (1 - answers) * (k / (k - 1))
        steps = [
            np.bincount(leaf[:n_train], residual, tree.node_count)
            / (np.bincount(leaf[:n_train], curvature, tree.node_count) + LEAF_PENALTY)
            for residual, curvature in zip(residuals, curvatures, strict=True)
        ]
        values = np.array(steps) * (1 - (1 - _at(LEARNING_RATE, stage)) ** stride)
        self._scores += values.take(leaf, axis=1)
        self._answers = self._link()
        self._grown.append((tree, values))

    def held_out_loss(self) -> float:
        """The held-out rows' summed squared error or log loss."""
        targets, answers = self._targets[:, self._n_train :], self._answers[:, self._n_train :]
        if len(targets) == 1:
            return float(np.sum((targets - answers) ** 2))
        return float(-np.log((targets * answers).sum(axis=0) + 1e-6).sum())

    def trees(self, edges: FloatArray) -> list[Tree]:
        """The trees so far, cutting at `edges` of the bins in place of their codes."""
        return [
            Tree(
                np.column_stack([tree.children_left, tree.children_right]),
                tree.feature,
                edges[tree.feature.clip(0), tree.threshold.clip(0).astype(np.int64)],
                values.T,
                tree.max_depth,
            )
            for tree, values in self._grown
        ]

    def _shape_tree(self, residuals: FloatArray, stage: float) -> Any:
        from sklearn.tree import DecisionTreeRegressor

        best = len(self._grown) % BEST_CUT_EVERY == BEST_CUT_EVERY - 1
        d = self._codes.shape[1]
        columns = round(d * _at(COLUMN_SHARE, stage) * (1 if best else RANDOM_CUT_COLUMN_FACTOR))
        size = int(np.ceil(self._n_train * _at(ROW_SHARE, stage)))
        size = min(size, BEST_CUT_ROWS if best else RANDOM_CUT_ROWS)
        allowed = max(COLUMNS_ALWAYS_ALLOWED, MOST_CELLS_PER_CUT // size)
        rows = self._rng.choice(self._n_train, size, replace=False, shuffle=False)
        learner = DecisionTreeRegressor(
            splitter="best" if best else "random",
            max_depth=round(_at((min(FIRST_DEPTH, self._depth), self._depth), stage)),
            min_samples_leaf=round(_at(LEAF_ROWS, stage)),
            max_features=min(max(columns, 2), d, allowed),
            random_state=self._tree_rng,
        )
        return learner.fit(self._codes[rows], residuals[:, rows].T, check_input=False).tree_

    def _link(self) -> FloatArray:
        if len(self._scores) == 1:
            return self._scores
        odds: FloatArray = np.exp(self._scores - self._scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds


def _at(span: tuple[float, float], stage: float) -> float:
    first, last = span
    return float(first * (last / first) ** stage)
