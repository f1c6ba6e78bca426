"""GA-RBF: a small network of Gaussian nodes, shaped by a genetic search."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field, JsonValue

from app.engine.arrays import FloatArray, Floats
from app.engine.estimators.classes import answers
from app.engine.estimators.contract import Fit, Progress
from app.engine.estimators.descent import Rprop
from app.engine.estimators.distances import distance_blocks, lift_centres, scaled_queries
from app.engine.estimators.gaussian_layer import GaussianSurface, Nodes
from app.engine.estimators.genetic import FITNESS_ROWS, GeneticParams, check_population, evolve
from app.engine.estimators.linear import solve_layer
from app.engine.estimators.sampling import sample_rows, step_curve
from app.engine.estimators.scaling import Scaling, ScalingMethod

# Centres are placed and polished on at most this many rows.
SHAPING_ROWS = 10_000
# The output layer is solved on all rows, or on as many as give this many node answers.
OUTPUT_CELLS = 10_000_000
# An input's scale is searched between e to these powers.
LOG_SCALE_RANGE = (-3.0, 1.5)
# What an input pays, in log likelihood, for each unit of scale, so that noise does not earn any.
SCALE_COST = 3.0
# The polish checks its held-out rows this often, and stops after this many checks without gain.
CHECK_EVERY = 5
PATIENCE = 20


class GaRbfParams(GeneticParams):
    hidden: int = Field(20, ge=1, le=256, description="Gaussian nodes; at most one a distinct row.")
    evolve: Literal["scales", "all"] = Field(
        "scales",
        description="`scales` searches a scale for each input around k-means centres, and solves "
        "the output weights. `all` searches centres, widths and output weights.",
    )
    epochs: int = Field(
        300,
        ge=0,
        le=100_000,
        description="The most Rprop epochs that polish the nodes after a `scales` search. Held-out "
        "rows decide how many are used.",
    )
    scaling: ScalingMethod = "auto"


@dataclass(frozen=True)
class GaussianNetwork:
    offset: FloatArray  # (d,)
    factor: FloatArray  # (d,)
    exponents: FloatArray  # (d + 2, h) the lifted centres, times -1 / (2 width²)
    weights: FloatArray  # (h, k)
    bias: FloatArray  # (k,)

    def predict(self, X: FloatArray) -> FloatArray:
        hidden = _node_answers(scaled_queries(X, self.offset, self.factor), self.exponents)
        return answers(hidden @ self.weights + self.bias)


def fit(
    X: FloatArray, y: FloatArray, params: GaRbfParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    factor = Scaling.fit(X, params.scaling).factor
    # One more factor for all inputs changes no shape, and gives steps and float32 a known size.
    inputs = Scaling(X.mean(axis=0), factor / ((X.std(axis=0) * factor).max() or 1))
    target = Scaling.fit_target(y, "auto" if params.scaling == "none" else params.scaling)
    # Shuffled, so that any run of rows is a fair sample.
    sample = rng.permutation(sample_rows(len(X), SHAPING_ROWS, rng))
    rows, targets = inputs.apply(X[sample]), target.apply(y[sample])
    nodes, weights = _k_means_nodes(rows, params.hidden, rng), None
    tuned: dict[str, JsonValue] = {"hidden": nodes.centres.shape[1]}
    curves = {}
    if params.generations > 0:
        search = _evolve_all if params.evolve == "all" else _evolve_scales
        nodes, weights, fitness = search(
            rows[:FITNESS_ROWS],
            targets[:FITNESS_ROWS],
            nodes,
            params,
            rng,
            lambda share: progress(0.7 * share),
        )
        tuned["fitness"], curves["fitness_by_generation"] = max(fitness), step_curve(fitness)
        if params.evolve == "scales":
            nodes, tuned["epochs"] = _polish(rows, targets, nodes, params.epochs)
    network = _with_output_layer(X, y, inputs, target, nodes, weights, rng)
    progress(1.0)
    return Fit(network, tuned, curves)


def _k_means_nodes(rows: FloatArray, hidden: int, rng: np.random.Generator) -> Nodes:
    """The classic layer: k-means centres that share one width, here the radius of the data."""
    from sklearn.cluster import KMeans

    radius = float(np.linalg.norm(rows.std(axis=0))) or 1.0
    # Rows that differ only by rounding are one point to k-means.
    hidden = min(hidden, len(np.unique((rows / radius).round(5), axis=0)))
    clusters = KMeans(hidden, n_init=1, max_iter=20, random_state=rng.integers(2**31)).fit(rows)
    log_widths = np.full((1, hidden), np.log(radius))
    return Nodes(clusters.cluster_centers_[None], log_widths, np.zeros((1, rows.shape[1])))


def _evolve_scales(
    rows: FloatArray,
    targets: FloatArray,
    start: Nodes,
    params: GaRbfParams,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Nodes, Floats | None, list[float]]:
    """One gene an input. Each individual is scored with its best output weights."""
    surface = GaussianSurface(rows, targets)
    check_population(params, start.centres.size)
    low, high = (np.full(rows.shape[1], limit) for limit in LOG_SCALE_RANGE)

    def errors_of(genes: Floats) -> FloatArray:
        costs: FloatArray = SCALE_COST * np.exp(genes, dtype=np.float64).sum(axis=1)
        inflation = np.exp(np.minimum(2 * costs / len(rows), 500))
        return surface.solved_errors(start._replace(log_scales=genes)) * inflation

    evolution = evolve(errors_of, low, high, params, rng, progress, start.log_scales[0])
    return start._replace(log_scales=evolution.best[None]), None, evolution.fitness


def _evolve_all(
    rows: FloatArray,
    targets: FloatArray,
    start: Nodes,
    params: GaRbfParams,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Nodes, Floats | None, list[float]]:
    """The cement paper's coding: every centre, width and output weight is a gene.

    Centres range over the data, widths from 0.1 to 2 times its radius, and weights over [-1, 1].
    """
    surface = GaussianSurface(rows, targets)
    (_, h, d), k = start.centres.shape, targets.shape[1]
    radii, ones = np.exp(start.log_widths[0]), np.ones(k * (h + 1))
    low = np.concatenate([np.tile(rows.min(axis=0), h), 0.1 * radii, -ones])
    high = np.concatenate([np.tile(rows.max(axis=0), h), 2 * radii, ones])

    def decode(genes: Floats) -> tuple[Nodes, Floats]:
        centres, widths, weights = np.split(genes, [h * d, h * d + h], axis=1)
        nodes = Nodes(centres.reshape(-1, h, d), np.log(widths), start.log_scales)
        return nodes, weights.reshape(-1, k, h + 1)

    evolution = evolve(
        lambda genes: surface.errors(*decode(genes)), low, high, params, rng, progress
    )
    return *decode(evolution.best[None]), evolution.fitness


def _polish(rows: FloatArray, targets: FloatArray, start: Nodes, limit: int) -> tuple[Nodes, int]:
    """Descend on all rows for as many epochs as served a held-out fifth of them best."""
    held = len(rows) // 5
    if held == 0:
        return start, 0
    check = GaussianSurface(rows[:held], targets[:held])
    trial = _descent(GaussianSurface(rows[held:], targets[held:]), start)
    errors: list[float] = []
    for nodes, weights in islice(trial, 0, limit + 1, CHECK_EVERY):
        errors.append(check.errors(nodes, weights)[0])
        if len(errors) - np.argmin(errors) > PATIENCE:
            break
    epochs = CHECK_EVERY * int(np.argmin(errors))
    return next(islice(_descent(GaussianSurface(rows, targets), start), epochs, None))[0], epochs


def _descent(surface: GaussianSurface, start: Nodes) -> Iterator[tuple[Nodes, Floats]]:
    """The nodes and their solved weights at the start, then after each Rprop epoch, without end."""
    _, h, d = start.centres.shape
    flat: Floats = np.concatenate(start, axis=None, dtype=np.float32)
    rprop = Rprop(flat, first_step=0.01, largest_step=0.05)
    while True:
        nodes = Nodes(flat[: h * d].reshape(1, h, d), flat[None, h * d : -d], flat[None, -d:])
        weights, gradient = surface.solve_and_differentiate(nodes)
        yield nodes, weights
        flat = flat - rprop.step(np.concatenate(gradient, axis=None))


def _with_output_layer(
    X: FloatArray,
    y: FloatArray,
    inputs: Scaling,
    target: Scaling,
    nodes: Nodes,
    evolved: Floats | None,
    rng: np.random.Generator,
) -> GaussianNetwork:
    """Keep `evolved` output weights (1, k, h + 1), or else solve them."""
    centres, log_widths, log_scales = (part[0].astype(np.float64) for part in nodes)
    scales = np.exp(log_scales)
    scaling = Scaling(inputs.offset, inputs.factor * scales)
    exponents = lift_centres(centres * scales) * (-np.exp(-2 * log_widths) / 2)
    sample = sample_rows(len(X), OUTPUT_CELLS // len(centres), rng)
    hidden = _node_answers(scaling.apply(X[sample]), exponents)
    if evolved is None:
        solved = solve_layer(hidden, y[sample])
        weights, bias = solved.weights, solved.bias
    else:
        layer = evolved[0].T.astype(np.float64)
        weights, bias = target.after(layer[:-1], layer[-1])
        if y.shape[1] > 1:
            # The evolved outputs are scores; a logistic fit on them gives probabilities.
            link = solve_layer(hidden @ weights, y[sample])
            weights, bias = weights @ link.weights, link.bias
    return GaussianNetwork(scaling.offset, scaling.factor, exponents, weights, bias)


def _node_answers(rows: FloatArray, exponents: Floats) -> FloatArray:
    hidden = np.empty((len(rows), exponents.shape[1]))
    for run, block in distance_blocks(rows, exponents):
        np.exp(block, out=hidden[run])
    return hidden
