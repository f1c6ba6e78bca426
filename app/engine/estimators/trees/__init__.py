"""Boosted decision trees, with the number of rounds chosen on rows held out inside the fit."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.estimators.scaling import Scaling
from app.engine.estimators.trees.boosting import Bins, Booster
from app.engine.estimators.trees.forest import Forest

__all__ = ["Forest", "TreesParams", "fit"]

# Rows are sampled down to these limits, which bound time and memory.
MOST_CELLS = 20_000_000
MOST_TARGET_CELLS = 400_000
# Pilot runs each hold out a fifth of the rows, until this many rows have been held out.
VALIDATION_ROWS = 300
PILOT_STRIDE = 2
PATIENCE = 20
SMOOTHING = 7
# All rows bear more rounds than the pilots' four fifths.
ROUNDS_FACTOR = 1.2


class TreesParams(Params):
    rounds: int = Field(
        400, ge=1, le=5000, description="The most trees; it stops when more no longer help."
    )
    depth: int = Field(6, ge=1, le=8, description="The depth of the deepest trees.")


def fit(
    X: FloatArray, y: FloatArray, params: TreesParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    from sklearn import config_context

    rows = rng.permutation(len(X))[: min(MOST_CELLS // X.shape[1], MOST_TARGET_CELLS // y.shape[1])]
    bins = Bins.fit(X[rows])
    # scikit-learn takes a node whose variance is below a fixed size for pure.
    scaling = Scaling.fit_target(y[rows], "standard")
    y = scaling.apply(y[rows])
    seed = int(rng.integers(2**32))

    # Checking the settings of every tree would take longer than growing it.
    with config_context(skip_parameter_validation=True):
        losses = _pilot_losses(bins, y, params, seed, progress)
        rounds = _best_rounds(losses, params.rounds)
        booster = Booster(bins.codes, y, len(y), params.depth, seed)
        for done in range(rounds):
            booster.grow(stride=1)
            progress(0.5 + (done + 1) / rounds / 2)

    forest = Forest.from_trees(booster.trees(bins.edges), booster.bias)
    leaves, bias = scaling.after(forest.leaves, forest.bias)
    return Fit(replace(forest, leaves=leaves, bias=bias), tuned={"rounds": rounds})


def _pilot_losses(
    bins: Bins, y: FloatArray, params: TreesParams, seed: int, progress: Progress
) -> FloatArray:
    """The held-out loss after each step of quicker runs, until it has stopped falling."""
    held_out = len(y) // 5
    if held_out == 0:
        return np.zeros(1)
    pilots = [
        Booster(
            np.roll(bins.codes, turn * held_out, axis=0),
            np.roll(y, turn * held_out, axis=0),
            len(y) - held_out,
            params.depth,
            seed,
        )
        for turn in range(min(5, -(-VALIDATION_ROWS // held_out)))
    ]
    steps = int(np.ceil(params.rounds / PILOT_STRIDE / ROUNDS_FACTOR))
    losses: list[float] = []
    for step in range(steps):
        for pilot in pilots:
            pilot.grow(PILOT_STRIDE)
        losses.append(sum(pilot.held_out_loss() for pilot in pilots))
        progress((step + 1) / steps / 2)
        if step > 1.25 * np.argmin(losses) + PATIENCE:
            break
    return np.array(losses)


def _best_rounds(losses: FloatArray, most: int) -> int:
    """Where the smoothed loss is least, in rounds of the real run."""
    padded = np.pad(losses, SMOOTHING // 2, mode="edge")
    steps = np.convolve(padded, np.ones(SMOOTHING), mode="valid").argmin() + 1
    return min(most, round(float(steps * PILOT_STRIDE * ROUNDS_FACTOR)))
