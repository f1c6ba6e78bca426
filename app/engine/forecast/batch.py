"""Series of unequal lengths as one array, so that a step of any method covers them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray

# These keep a batch's working arrays to two megabytes each, whatever the size of the call.
BATCH_SERIES = 1024
BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Batch:
    """S series, longest first. Each starts in column 0; what follows its end is finite padding."""

    values: FloatArray  # (S, T)
    lengths: IntArray  # (S,)

    @classmethod
    def of(cls, series: Sequence[FloatArray]) -> "Batch":
        lengths = np.array([len(one) for one in series])
        values = np.empty((len(series), lengths[0]))
        for row, one in zip(values, series, strict=True):
            row[: len(one)] = one
            row[len(one) :] = one[-1]
        return cls(values, lengths)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def observed(self) -> BoolArray:
        """(S, T): false in the padding."""
        return np.arange(self.width) < self.lengths[:, None]

    @cached_property
    def positive(self) -> BoolArray:
        """(S,): the series that have a logarithm."""
        return np.asarray(np.all(self.values > 0, axis=1, where=self.observed))

    @cached_property
    def last(self) -> FloatArray:
        """(S, 1): each series' latest value."""
        return self.at_end(self.values)

    def at_end(self, array: FloatArray) -> FloatArray:
        """(S, T) -> (S, 1): the entry at each series' latest point."""
        return np.take_along_axis(array, self.lengths[:, None] - 1, axis=1)

    def with_values(self, values: FloatArray) -> "Batch":
        return Batch(values, self.lengths)


def batch_indices(lengths: IntArray, horizon: int) -> Iterator[IntArray]:
    """Split the series into runs, longest first, in which padding at most doubles the work."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        room = min(BATCH_SERIES, max(1, BATCH_CELLS // (longest + horizon)))
        count = np.count_nonzero(2 * lengths[order[:room]] >= longest)
        yield order[:count]
        order = order[count:]


def ratio(top: FloatArray, bottom: FloatArray | IntArray) -> FloatArray:
    """top / bottom, or 0 where there is nothing to divide by."""
    shape = np.broadcast_shapes(top.shape, bottom.shape)
    return np.divide(top, bottom, out=np.zeros(shape), where=bottom != 0)
