"""Specht's general regression neural network: a kernel-weighted mean of the training targets.

A row at distance D weighs 2^-(D / spread)², one half at D = spread, as in MATLAB's `newgrnn`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, JsonValue

from app.engine.arrays import FloatArray, Floats
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.estimators.distances import (
    distance_blocks,
    lift_centres,
    nearest_centres,
    row_blocks,
    scaled_queries,
)
from app.engine.estimators.grnn_spreads import SpreadSearch, stretched
from app.engine.estimators.sampling import sample_rows
from app.engine.estimators.scaling import Scaling, ScalingMethod

Spread: TypeAlias = Annotated[float, Field(ge=1e-6, le=1e9)]

# Lighter weights are raised to 2 to this power: underflow is twenty times slower.
LEAST_EXPONENT = -700.0
# Below this total weight, a query is so far away that the raised weights could matter.
LEAST_TOTAL_WEIGHT = 2.0**-600
QUERIES_PER_BLOCK = 64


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
    factor: FloatArray  # (d,) takes inputs to units in which the spread is 1
    exponents: FloatArray  # (d + 2, n) the negated, lifted pattern units
    sums: FloatArray  # (k + 1, n) each unit's summed targets, then its number of rows
    radius: FloatArray  # (1,) the farthest unit's distance from the origin
    limits: FloatArray  # (2,) the least and greatest answer

    def predict(self, X: FloatArray) -> FloatArray:
        rows = scaled_queries(X, self.offset, self.factor)
        farthest = np.vecdot(rows, rows).max(initial=0) ** 0.5 + self.radius[0]
        may_underflow = farthest**2 > -LEAST_EXPONENT
        totals = np.zeros((len(X), len(self.sums)))
        # Many queries meet the units a thousand at a time, so that both stay in the cache.
        for units in row_blocks(self.sums.shape[1], min(len(X), QUERIES_PER_BLOCK)):
            for run, block in distance_blocks(rows, self.exponents[:, units]):
                totals[run] += _weigh(block, self.sums[:, units], clip=may_underflow)
        if totals[:, -1].min(initial=1) < LEAST_TOTAL_WEIGHT:
            far = totals[:, -1] < LEAST_TOTAL_WEIGHT
            totals[far] = self._far_totals(rows[far])
        return (totals[:, :-1] / totals[:, -1:]).clip(*self.limits)

    def _far_totals(self, rows: FloatArray) -> FloatArray:
        """Weigh relative to the nearest unit, leaving out |x|², which would drown the rest."""
        exponents = self.exponents.copy()
        exponents[-1] = 0
        blocks = (block for _, block in distance_blocks(rows, exponents))
        shifted = (block - block.max(axis=1, keepdims=True) for block in blocks)
        return np.vstack([_weigh(block, self.sums, clip=True) for block in shifted])


def _weigh(exponents: Floats, sums: FloatArray, *, clip: bool) -> FloatArray:
    """Weighted sums (m, k + 1) from the weights' exponents (m, n), which it overwrites."""
    if clip:
        exponents.clip(LEAST_EXPONENT, 0, out=exponents)
    # For so few columns, dot products are twice as fast as a matrix product.
    totals: FloatArray = np.vecdot(np.exp2(exponents, out=exponents)[:, None], sums)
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
    units, sums = _pattern_units(
        rows / choice.spreads, stretched(y, choice.stretch), params.max_units, rng
    )
    progress(1.0)
    tuned: dict[str, JsonValue] = {"spread": choice.shared_spread, "units": len(units)}
    if params.spread is None:
        tuned["spreads"] = choice.spreads.round(4).tolist()
        tuned["stretch"] = choice.stretch
    exponents = -lift_centres(units).astype(np.float64)
    radius = np.linalg.norm(units, axis=1).max(keepdims=True)
    limits = np.array([y.min(), y.max()])
    return Fit(
        Grnn(offset, scaling.factor / choice.spreads, exponents, sums, radius, limits),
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
