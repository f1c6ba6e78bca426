"""What the fold models do when held-out rows lose a feature: its importance and its gap cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.ensemble import Ensemble
from app.engine.missing.conditional_means import ConditionalMeanImputer
from app.engine.missing.gaps import GapCosts
from app.engine.validation.metrics import row_losses
from app.engine.validation.splitting import Fold
from app.predictors.inputs.encoder import Encoder
from app.predictors.inputs.target import Target

# Rows tried for each feature: as many as this many multiply-adds allow, within bounds.
EFFORT = 1e9
MIN_ROWS, MAX_ROWS = 20, 1000
# The ladder of gaps has some 30 sets, and its intervals need enough rows for a far quantile.
MIN_GAP_ROWS, MAX_GAP_ROWS = 500, 2000
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class HeldOut:
    """Rows, each with the model that did not learn from it."""

    codes: FloatArray  # (n, f)
    y: FloatArray  # (n, k)
    folds: Sequence[Fold]
    ensembles: Sequence[Ensemble]
    encoder: Encoder
    target: Target
    imputer: ConditionalMeanImputer

    def importance(self, rng: np.random.Generator) -> FloatArray:
        """(f,) the rise in RMSE or log loss when a feature takes other rows' values."""
        rows = self._some_rows(self._affordable, rng)
        donors = self.codes[rng.integers(len(self.codes), size=len(rows))]
        predictions = self._predict(rows, self._none_then_each, donors)
        losses = np.array([row_losses(self.y[rows], each).mean() for each in predictions])
        losses = losses if self.target.classes else np.sqrt(losses)
        return np.asarray(losses[1:] - losses[0])

    def gap_costs(self, rng: np.random.Generator) -> GapCosts:
        rows = self._some_rows(self._affordable, rng)
        alone = self._predict(rows, self._none_then_each, np.nan)
        shifts = alone[1:] - alone[0]
        # Where blank is the usual thing, the ordinary errors are already those of blank rows.
        shifts[np.isnan(self.codes).mean(axis=0) > 0.5] = 0
        rows = self._some_rows(int(np.clip(2 * self._affordable, MIN_GAP_ROWS, MAX_GAP_ROWS)), rng)
        return GapCosts.measure(
            lambda sets: self._predict(rows, sets, np.nan, impute=True),
            self.y[rows],
            shifts,
            self.y.mean(axis=0),
            self.imputer,
        )

    @property
    def _affordable(self) -> int:
        per_row = max(each.cost for each in self.ensembles) + 20 * len(self.encoder.sources)
        return int(np.clip(EFFORT / (per_row * self.codes.shape[1]), MIN_ROWS, MAX_ROWS))

    @property
    def _none_then_each(self) -> BoolArray:
        count = self.codes.shape[1]
        return np.eye(count + 1, count, k=-1, dtype=np.bool_)

    def _some_rows(self, count: int, rng: np.random.Generator) -> IntArray:
        rows = np.concatenate([fold.test for fold in self.folds])
        return rows if len(rows) <= count else rng.choice(rows, count, replace=False)

    def _predict(
        self, rows: IntArray, sets: BoolArray, others: FloatArray | float, *, impute: bool = False
    ) -> FloatArray:
        """(s, m, k): predictions for `rows` with each set of features taken from `others`."""
        codes = self.codes[rows]
        replacements = np.broadcast_to(others, codes.shape)
        predictions = np.empty((len(sets), len(rows), self.y.shape[1]))
        for fold, ensemble in zip(self.folds, self.ensembles, strict=True):
            own = np.flatnonzero(np.isin(rows, fold.test))
            if len(own) == 0:
                continue
            block = max(1, BLOCK_CELLS // (len(own) * len(self.encoder.sources)))
            for start in range(0, len(sets), block):
                changed = np.where(sets[start : start + block, None], replacements[own], codes[own])
                flat = changed.reshape(-1, codes.shape[1])
                flat = self.imputer.fill(flat)[0] if impute else flat
                outputs = ensemble.predict(self.encoder.expand(flat))
                predictions[start : start + block, own] = outputs.reshape(
                    len(changed), len(own), -1
                )
        return self.target.clip(predictions)
