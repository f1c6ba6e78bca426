"""A radial basis function network with its centres on training rows and learned widths."""

from dataclasses import asdict, replace

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.classes import with_absent_classes
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.estimators.linear import solve_layer
from app.engine.estimators.rbf.evidence import Evidence, Shape
from app.engine.estimators.rbf.network import KernelNetwork, squared_distances, units
from app.engine.estimators.rbf.ramps import Ramps
from app.engine.estimators.scaling import Scaling

__all__ = ["KernelNetwork", "RbfParams", "fit"]

MOST_COLUMNS = 128
# The output layer learns from as many rows as keep its inputs within this many numbers.
MOST_CELLS = 15_000_000
# A row needs no centre once the others leave less than this share of the noise unexplained there.
CENTRE_TOLERANCE = 0.02
CAUTION_PER_NOISE = 25.0
MOST_CAUTION = 75.0


class RbfParams(Params):
    centres: int = Field(
        800, ge=1, le=4000, description="The most units; rows that add nothing get none."
    )
    tuning_rows: int = Field(1400, ge=10, le=20_000, description="Rows that set the widths.")
    tuning_steps: int = Field(25, ge=3, le=500, description="Steps of the search for widths.")


def fit(
    X: FloatArray, y: FloatArray, params: RbfParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    d, k = X.shape[1], y.shape[1]
    rows = rng.permutation(len(X))[: MOST_CELLS // (params.centres + d + 4 * k + 200)]
    X, y = X[rows], y[rows]
    used = _useful_columns(X, y)
    if len(used) == 0:
        progress(1.0)
        return Fit(_constant_network(y, d), tuned={"centres": 0})

    X = X[:, used]
    scaling = Scaling.fit(X, "auto")
    ramps = Ramps.fit(X)
    scaled, heights = scaling.apply(X), ramps.heights(X)
    evidence = Evidence(scaled, ramps, heights, y, params.tuning_rows)
    shape = evidence.best_shape(params.tuning_steps, try_gaussian=k == 1)
    progress(0.7)

    places = heights @ shape.embedding
    origin = places.mean(axis=0)
    places -= origin
    centres, whitening = _choose_centres(places, shape, params.centres)
    # Under the prior, the weights of these inputs are independent with variance 1.
    deviations = np.sqrt(shape.variances)
    radial = units(squared_distances(places, centres), shape.gaussian)[0] @ whitening
    inputs = np.hstack([radial, np.hstack([scaled, heights]) * deviations])
    layer = solve_layer(inputs, y, _penalty(shape.noise, y))

    unit_weights, additive = np.split(layer.weights, [len(centres)])
    scaled_slopes, ramp_weights = np.split(additive * deviations[:, None], [len(used)])
    slopes = np.zeros((d, k))
    slopes[used], bias = scaling.before(scaled_slopes, layer.bias)
    network = KernelNetwork(
        **asdict(replace(ramps, column=used[ramps.column])),
        embedding=shape.embedding,
        origin=origin,
        centres=centres,
        gaussian=np.array(shape.gaussian),
        unit_weights=whitening @ unit_weights,
        ramp_weights=ramp_weights,
        slopes=slopes,
        bias=bias,
    )
    progress(1.0)
    return Fit(
        network, {"centres": len(centres), "units": "gaussian" if shape.gaussian else "matern"}
    )


def _useful_columns(X: FloatArray, y: FloatArray) -> IntArray:
    """The columns that vary, or those most correlated with y; none if y is constant."""
    scaling = Scaling.fit(X, "standard")
    varying = np.flatnonzero(scaling.factor * Scaling.fit(y, "standard").factor.max())
    if len(varying) <= MOST_COLUMNS:
        return varying
    relevance = np.linalg.norm((y - y.mean(axis=0)).T @ scaling.apply(X)[:, varying], axis=0)
    return np.sort(varying[np.argsort(-relevance, kind="stable")[:MOST_COLUMNS]])


def _choose_centres(places: FloatArray, shape: Shape, most: int) -> tuple[FloatArray, FloatArray]:
    """Take the row that the centres so far explain least, again and again (pivoted Cholesky).

    Also gives the matrix that turns their units' outputs into uncorrelated inputs.
    """
    from scipy.linalg import lapack

    pool = places[: most * 5 // 4]
    similarity = units(squared_distances(pool, pool), shape.gaussian)[0]
    tolerance = np.clip(CENTRE_TOLERANCE * shape.noise / shape.amplitude, 1e-9, 0.5)
    root, order, rank, _ = lapack.dpstrf(similarity.T, tol=tolerance, overwrite_a=True)
    count = min(rank, most)
    inverse_root = lapack.dtrtri(np.triu(root[:count, :count]))[0]
    return pool[order[:count] - 1], np.sqrt(shape.amplitude) * inverse_root


def _penalty(noise: float, y: FloatArray) -> float | None:
    """The output layer's ridge penalty, given the noise as a share of the targets' variance.

    None leaves it to leave-one-out error, whose approximation is close only for two classes.
    """
    if y.shape[1] == 1:
        return noise
    if y.shape[1] == 2:
        return None
    # A logit is about a probability over its variance, which gives noise² times that variance.
    # Caution allows for widths that were tuned on these very rows: they mislead more on noisy
    # rows, and less when many classes share them.
    freedom = y.shape[1] - 1
    caution = min(CAUTION_PER_NOISE * noise**2, MOST_CAUTION / freedom)
    return float(caution * noise**2 * y.var(axis=0).sum() / freedom)


def _constant_network(y: FloatArray, d: int) -> KernelNetwork:
    """With nothing to learn from, answer the mean or the classes' shares."""
    k, none = y.shape[1], np.empty(0)
    mean = with_absent_classes(y).mean(axis=0)
    return KernelNetwork(
        **asdict(Ramps(np.empty(0, np.int64), none, none, none, none)),
        embedding=np.empty((0, 0)),
        origin=none,
        centres=np.empty((0, 0)),
        gaussian=np.array(False),
        unit_weights=np.empty((0, k)),
        ramp_weights=np.empty((0, k)),
        slopes=np.zeros((d, k)),
        bias=mean if k == 1 else np.log(mean),
    )
