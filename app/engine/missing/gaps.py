"""What missing features cost, measured by blanking them on held-out rows.

A row's severity is how far its missing features can move the output, allowing for how well each
can be imputed. Training blanks sets of features, from the mildest to all of them, and measures the
errors. A row then takes the worst errors among the sets up to the first that is as severe as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.missing.conditional_means import ConditionalMeanImputer

# A shift under this share of the held-out error adds under 2% to it.
NEGLIGIBLE = 0.2
TRIED_ALONE = 8
_SHRINKS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class GapCosts:
    """Step 0 is no gap worth the name; each later step is at least as costly as the one before."""

    shifts: FloatArray  # (r, f): the severity of doubts d (f,) is |shifts @ d|
    severities: FloatArray  # (steps,) ascending: the most that each step covers
    errors: FloatArray  # (steps, n) ascending absolute errors; (steps, 0) for classes
    shrinks: FloatArray  # (steps,) the prior's share in the probabilities; 0 for values
    prior: FloatArray  # (k,)

    def steps(self, doubts: FloatArray) -> IntArray:
        """The step (m,) for each row's doubts (m, f) about its features."""
        severity = _severity(self.shifts, doubts)
        # A tried set must land on its own step, whatever the rounding.
        found = np.searchsorted(self.severities, severity * (1 - 1e-9))
        return np.minimum(found, len(self.severities) - 1)

    def shrink(self, probabilities: FloatArray, steps: IntArray) -> FloatArray:
        """Move probabilities (m, k) towards the prior as far as their steps call for."""
        return probabilities + self.shrinks[steps, None] * (self.prior - probabilities)

    @classmethod
    def measure(
        cls,
        blanked: Callable[[BoolArray], FloatArray],
        y: FloatArray,
        shifts: FloatArray,
        prior: FloatArray,
        imputer: ConditionalMeanImputer,
    ) -> Self:
        """Try a ladder of sets on held-out targets y (n, k).

        `blanked` maps sets of features (s, f) to the predictions (s, n, k) made without them.
        `shifts` (f, m, k) is how far each feature's mean, in its place, moved m predictions.
        """
        flat = shifts.reshape(len(shifts), -1).T / np.sqrt(shifts[0].size)
        # The triangular factor gives the same lengths and keeps nothing of any one row.
        factor = np.asarray(np.linalg.qr(flat, mode="r"))
        sets = _ladder(factor, imputer.columns)
        severities = _severity(factor, imputer.doubts(sets))
        predictions = blanked(sets)
        severities[0] = NEGLIGIBLE * np.sqrt(np.mean((predictions[0] - y) ** 2))
        kept = [0, *(i for i in np.argsort(severities) if severities[i] > severities[0])]
        predictions = predictions[kept]

        errors, shrinks = np.empty((len(kept), 0)), np.zeros(len(kept))
        if y.shape[1] == 1:
            errors = np.maximum.accumulate(np.sort(np.abs(predictions - y)[..., 0]))
        else:
            shrinks[1:] = [_best_shrink(each, y, prior) for each in predictions[1:]]
        return cls(factor, severities[kept], errors, np.maximum.accumulate(shrinks), prior)


def _severity(shifts: FloatArray, doubts: FloatArray) -> FloatArray:
    """No less than any one member's, since shifts that cancel on paper may not in the model."""
    together = np.linalg.norm(doubts @ shifts.T, axis=1)
    return np.asarray(np.maximum(together, (doubts * np.linalg.norm(shifts, axis=0)).max(axis=1)))


def _ladder(shifts: FloatArray, informants: IntArray) -> BoolArray:
    """No feature; the weightiest alone; and ever more of the weightiest, lightest and latest."""
    alone = np.linalg.norm(shifts, axis=0)
    count = len(alone)
    rank = np.argsort(np.argsort(-alone))
    sizes = np.unique(np.geomspace(1, count, 7).round())[:, None]
    sets = np.vstack(
        [
            np.zeros(count, dtype=np.bool_),
            rank == np.arange(min(TRIED_ALONE, count))[:, None],
            rank < sizes,
            rank >= sizes,
            np.arange(count) >= count - sizes,
            np.arange(count) >= sizes,
        ]
    )
    # A feature that the model ignores may still inform another's imputed value.
    return np.unique(sets & ((alone > 0) | np.isin(np.arange(count), informants)), axis=0)


def _best_shrink(probabilities: FloatArray, y: FloatArray, prior: FloatArray) -> float:
    """The share of the prior that gives the least log loss."""
    own, usual = (probabilities * y).sum(axis=1), y @ prior
    mixed = own + _SHRINKS[:, None] * (usual - own)
    return float(_SHRINKS[np.log(np.maximum(mixed, 1e-15)).sum(axis=1).argmax()])
