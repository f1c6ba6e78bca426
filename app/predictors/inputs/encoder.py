"""From codes to the matrix that the engine sees."""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.predictors.inputs.features import Feature


class Encoder:
    """Spreads codes (m, f) into the engine's matrix (m, d).

    `sources[j]` is the feature behind column j. `levels[j]` is the level that the column marks
    with 1, or NaN where it holds the code itself.
    """

    def __init__(self, sources: IntArray, levels: FloatArray) -> None:
        self.sources = sources
        self.levels = levels
        self._marks = ~np.isnan(levels)
        self._plain = not self._marks.any()

    @classmethod
    def fit(cls, features: Sequence[Feature], codes: FloatArray, widest: int) -> "Encoder":
        """A feature takes `widest` columns at most."""
        columns = [
            (index, level)
            for index, feature in enumerate(features)
            for level in feature.encoded_levels(codes[:, index], widest)
        ]
        sources, levels = zip(*columns, strict=True)
        return cls(np.array(sources), np.array(levels, dtype=np.float64))

    def expand(self, codes: FloatArray) -> FloatArray:
        """A missing feature is NaN in all of its columns."""
        if self._plain:
            return codes
        X = codes.take(self.sources, axis=1)
        np.copyto(X, self.levels == X, where=self._marks & ~np.isnan(X))
        return X
