"""A sum of decision trees, held as arrays and evaluated with numpy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.classes import answers

# Up to this many rows, walking down the trees beats testing every node.
FEW_ROWS = 48
# These keep a block's tests within the cache.
BLOCK_ROWS = 1024
BLOCK_LEAVES = 1024


@dataclass(frozen=True)
class Tree:
    """Nodes as scikit-learn numbers them: the root is 0, and a leaf's children are -1."""

    children: IntArray  # (nodes, 2) left, then right
    feature: IntArray  # (nodes,)
    threshold: FloatArray  # (nodes,) a greater value goes right
    values: FloatArray  # (nodes, k)
    depth: int


@dataclass(frozen=True)
class Forest:
    """T complete trees of depth D (at most 8), stored level by level.

    The roots are nodes T to 2T - 1, and node i has children 2i and 2i + 1, so the leaves are the
    T 2^D numbers from T 2^D on. A branch that ends early is padded with infinite thresholds.
    """

    feature: IntArray  # (T 2^D,) the first T are unused
    threshold: FloatArray  # (T 2^D,)
    leaves: FloatArray  # (T, 2^D, k)
    bias: FloatArray  # (k,)

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], bias: FloatArray) -> Self:
        sizes = [len(tree.feature) for tree in trees]
        nodes = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate([tree.children for tree in trees])
        is_leaf = children[:, 0] < 0
        children += np.repeat(nodes, sizes)[:, None]
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        feature = np.where(is_leaf, 0, np.concatenate([tree.feature for tree in trees]))
        threshold = np.where(is_leaf, np.inf, np.concatenate([tree.threshold for tree in trees]))

        levels = [nodes]
        for _ in range(max(1, *(tree.depth for tree in trees))):
            levels.append(nodes)
            nodes = children[nodes].ravel()
        inner = np.concatenate(levels)
        values = np.concatenate([tree.values for tree in trees])[nodes]
        return cls(
            feature[inner], threshold[inner], values.reshape(len(trees), -1, len(bias)), bias
        )

    def predict(self, X: FloatArray) -> FloatArray:
        if len(X) <= FEW_ROWS:
            return answers(self._walk(X) + self.bias)
        blocks = np.array_split(X, -(-len(X) // BLOCK_ROWS))
        return answers(np.concatenate([self._sweep(block) for block in blocks]) + self.bias)

    @property
    def _depth(self) -> int:
        return int(self.leaves.shape[1]).bit_length() - 1

    def _walk(self, X: FloatArray) -> FloatArray:
        """Move every row down every tree, one level at a time."""
        count, _, k = self.leaves.shape
        cells = X.ravel()
        row_starts = np.arange(0, X.size, X.shape[1])[:, None]
        nodes = np.arange(count, 2 * count)[None]
        for _ in range(self._depth):
            columns = self.feature.take(nodes)
            if len(X) != 1:
                columns = columns + row_starts
            nodes = nodes + nodes + (cells.take(columns) > self.threshold.take(nodes))
        reached = self.leaves.reshape(-1, k).take(nodes - len(self.feature), axis=0)
        return np.ones(count) @ reached

    def _sweep(self, X: FloatArray) -> FloatArray:
        """Test every node for all rows at once, in bytes, and pick leaves from the bottom up."""
        count, width, k = self.leaves.shape
        cuts, slots, ranks = self._ranked
        codes = np.array([each.searchsorted(X[:, j]) for j, each in cuts.items()], ranks.dtype)
        total = np.zeros(len(X) * k)
        for first in range(0, count, BLOCK_LEAVES // width):
            last = min(first + BLOCK_LEAVES // width, count)
            # For each node of the level, the leaf below it that each row would reach.
            leaf = None
            for height, level in enumerate(reversed(range(self._depth))):
                nodes = slice((count + first) << level, (count + last) << level)
                right = (codes.take(slots[nodes], axis=0) > ranks[nodes, None]).view(np.uint8)
                if leaf is not None:
                    # A select in wrapping arithmetic, many times faster than `np.where`.
                    right *= leaf[1::2] - leaf[::2] + (1 << height)
                    right += leaf[::2]
                leaf = right
            numbers = right + np.arange(first * width, last * width, width)[:, None]
            reached = self.leaves.reshape(-1, k).take(numbers, axis=0)
            total += np.ones(last - first) @ reached.reshape(last - first, -1)
        return total.reshape(-1, k)

    @cached_property
    def _ranked(self) -> tuple[dict[int, FloatArray], IntArray, NDArray[Any]]:
        """Each used column's sorted thresholds; each node's place among those columns and cuts."""
        columns, slots = np.unique(self.feature, return_inverse=True)
        cuts, ranks = {}, np.empty(len(slots), np.int64)
        for slot, column in enumerate(columns.tolist()):
            own = slots == slot
            cuts[column], ranks[own] = np.unique(self.threshold[own], return_inverse=True)
        return cuts, slots, ranks.astype(np.min_scalar_type(ranks.max() + 1))
