"""Specht's general regression neural network: a kernel-weighted mean of the training targets.

A row at distance D weighs 2^-(D / spread)², one half at D = spread, as in MATLAB's `newgrnn`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, JsonValue

from app.engine.distances import distance_blocks, lift_centres, nearest_centres
from app.engine.estimator import Fit, FloatArray, Params, Progress
from app.engine.estimators.grnn_spreads import SpreadSearch, smoothed
from app.engine.sampling import sample_rows
from app.engine.scaling import Scaling, ScalingMethod

Spread: TypeAlias = Annotated[float, Field(ge=1e-6, le=1e9)]

# Below this total weight, a query is so far away that its weights may have underflowed.
LEAST_TOTAL_WEIGHT = 1e-200


class GrnnParams(Params):
    spread: Spread | Annotated[list[Spread], Field(min_length=1, max_length=100)] | None = Field(
        None,
        description="The distance, in scaled inputs, at which a row's weight is one half, or a "
        "list to choose from. By default each input gets its own, by leave-one-out error.",
    )
    choose_by: Literal["leave_one_out", "training_error"] = Field(
        "leave_one_out",
        description="How to choose from a list of spreads. Training error favours the smallest.",
    )
    scaling: ScalingMethod = "auto"
    max_units: int = Field(
        20_000,
        ge=2,
        le=200_000,
        description="The most rows to store. Further rows are merged into their nearest.",
    )


@dataclass(frozen=True)
class Grnn:
    offset: FloatArray  # (d,)
    factor: FloatArray  # (d,) takes inputs to units in which a weight is exp(-D²)
    exponents: FloatArray  # (d + 2, n) the negated, lifted pattern units
    sums: FloatArray  # (k + 1, n) each unit's summed targets, then its number of rows

    def predict(self, X: FloatArray) -> FloatArray:
        rows = (X - self.offset) * self.factor
        totals = np.empty((len(X), len(self.sums)))
        for run, block in distance_blocks(rows, self.exponents):
            totals[run] = np.exp(block, out=block) @ self.sums.T
        if totals[:, -1].min(initial=1) < LEAST_TOTAL_WEIGHT:
            far = totals[:, -1] < LEAST_TOTAL_WEIGHT
            totals[far] = self._far_totals(rows[far])
        return totals[:, :-1] / totals[:, -1:]

    def _far_totals(self, rows: FloatArray) -> FloatArray:
        """Weights relative to the nearest unit's, which can't all underflow."""
        totals = np.empty((len(rows), len(self.sums)))
        for run, block in distance_blocks(rows, self.exponents):
            block -= block.max(axis=1, keepdims=True)
            totals[run] = np.exp(block, out=block) @ self.sums.T
        return totals


def fit(
    X: FloatArray, y: FloatArray, params: GrnnParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    scaling = Scaling.fit(X, params.scaling)
    offset = X.mean(axis=0)
    rows = (X - offset) * scaling.factor
    search = SpreadSearch(rows, y, rng)
    if params.spread is None:
        choice = search.per_input(progress)
    else:
        candidates = np.unique(params.spread)
        choice = search.among(candidates, leave_out=params.choose_by == "leave_one_out")
    per_spread = np.sqrt(np.log(2)) / choice.spreads
    units, sums = _pattern_units(
        rows * per_spread, smoothed(y, choice.smoothing), params.max_units, rng
    )
    progress(1.0)
    tuned: dict[str, JsonValue] = {"spread": choice.shared_spread, "units": len(units)}
    if params.spread is None:
        tuned["spreads"] = choice.spreads.round(4).tolist()
    return Fit(
        Grnn(offset, scaling.factor * per_spread, -lift_centres(units).astype(np.float64), sums),
        tuned=tuned,
        curves={"error_by_spread": choice.curve},
    )


def _pattern_units(
    rows: FloatArray, y: FloatArray, limit: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """One unit a row or, past `limit`, Specht's clustered form, whose cost stops growing."""
    sums = np.vstack([y.T, np.ones(len(y))])
    if len(rows) <= limit:
        return rows, sums
    seeds = rows[sample_rows(len(rows), limit, rng)]
    nearest = nearest_centres(rows.astype(np.float32), seeds.astype(np.float32))
    cluster = np.unique(nearest, return_inverse=True)[1]
    sums = np.array([np.bincount(cluster, column) for column in sums])
    return (np.array([np.bincount(cluster, column) for column in rows.T]) / sums[-1]).T, sums
