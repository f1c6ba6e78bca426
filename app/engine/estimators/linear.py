"""Ridge regression and logistic regression, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray
from app.engine.estimators.classes import answers, softmax, with_absent_classes
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.estimators.distances import row_blocks
from app.engine.estimators.scaling import Scaling, ScalingMethod

# Directions with less than this share of the largest variance are rounding noise.
RANK_TOLERANCE = 1e-11


class LinearParams(Params):
    penalty: float | None = Field(
        None,
        ge=1e-6,
        le=1e9,
        description="Ridge penalty on the scaled inputs' weights; by default, the one with the "
        "least leave-one-out error.",
    )
    scaling: ScalingMethod = "auto"


@dataclass(frozen=True)
class Linear:
    weights: FloatArray  # (d, k)
    bias: FloatArray  # (k,)

    def predict(self, X: FloatArray) -> FloatArray:
        return answers(X @ self.weights + self.bias)


@dataclass(frozen=True)
class PenaltyPath:
    """Penalties that were tried, each with its leave-one-out error, and the best one's layer."""

    penalties: FloatArray
    errors: FloatArray
    weights: FloatArray
    bias: FloatArray

    @property
    def penalty(self) -> float:
        return float(self.penalties[self.errors.argmin()])


def fit(
    X: FloatArray, y: FloatArray, params: LinearParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    scaling = Scaling.fit(X, params.scaling)
    path = solve_layer(scaling.apply(X), y, params.penalty)
    progress(1.0)
    return Fit(
        Linear(*scaling.before(path.weights, path.bias)),
        tuned={"penalty": path.penalty},
        curves={"error_by_penalty": (path.penalties[::-1], path.errors[::-1])},
    )


def solve_layer(inputs: FloatArray, y: FloatArray, penalty: float | None = None) -> PenaltyPath:
    """Fit a penalised linear layer from inputs (n, d) to values or logits, with a free bias."""
    mean = inputs.mean(axis=0)
    components, axes = _principal_components(inputs - mean)
    if penalty is not None:
        penalties = np.array([penalty])
    elif y.shape[1] == 1:
        penalties = np.geomspace(100 * len(y), 1e-4, 41)
    else:
        penalties = np.geomspace(10 * len(y), 1e-2, 19)
    solve = _ridge if y.shape[1] == 1 else _logistic
    path = solve(components, with_absent_classes(y), penalties)
    weights = axes @ path.weights
    return PenaltyPath(path.penalties, path.errors, weights, path.bias - mean @ weights)


def left_over(design: FloatArray, goal: FloatArray) -> tuple[float, int]:
    """A least-squares fit's sum of squared errors, and the rows that it has to spare."""
    weights, _, rank, _ = np.linalg.lstsq(design, goal)
    return float(((goal - design @ weights) ** 2).sum()), len(goal) - int(rank)


def _principal_components(centred: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Orthogonal columns (n, r) and the axes (d, r) that give them, from the smaller Gram."""
    wide = centred.shape[1] > len(centred)
    variances, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = variances > RANK_TOLERANCE * variances.max(initial=0)
    axes = centred.T @ (axes[:, kept] / np.sqrt(variances[kept])) if wide else axes[:, kept]
    return centred @ axes, axes


def _ridge(Z: FloatArray, y: FloatArray, penalties: FloatArray) -> PenaltyPath:
    """Minimise |y - Zw - b|² + penalty |w|² for every penalty at once; errors are RMSE.

    With orthogonal columns z_j and g_j = 1 / (|z_j|² + penalty):
        w_j = g_j z_j·y,   h_i = 1/n + Σ_j g_j z_ij²,   left-out residual = residual / (1 - h)
    """
    bias = y.mean(axis=0)
    gains = 1 / (np.einsum("ij,ij->j", Z, Z)[:, None] + penalties)
    weights = gains * (Z.T @ (y - bias))
    squared_errors = np.zeros(len(penalties))
    for run in row_blocks(len(y), Z.shape[1] + len(penalties)):
        freedom = np.maximum(1 - 1 / len(y) - Z[run] ** 2 @ gains, 1e-12)
        squared_errors += (((y[run] - bias - Z[run] @ weights) / freedom) ** 2).sum(axis=0)
    errors = np.sqrt(squared_errors / len(y))
    return PenaltyPath(penalties, errors, weights[:, [errors.argmin()]], bias)


def _logistic(Z: FloatArray, y: FloatArray, penalties: FloatArray) -> PenaltyPath:
    """Minimise log loss + penalty |W|² / 2, from strong penalties to weak, until it stops paying.

    A row is left out by one Newton step, with the Hessian taken as diagonal in the components:
        q_ic = Σ_j z_ij² / H_jc,   left-out logit = logit + q (p - y) / (1 - q v)
    where v is the curvature of row i's loss along class c.
    """
    n, k = y.shape
    design = np.column_stack([Z, np.ones(n)])
    squares = design**2
    penalised = np.append(np.ones(Z.shape[1]), 0)[:, None]
    layer = np.zeros((design.shape[1], k))
    layer[-1] = np.log(y.mean(axis=0))
    p = softmax(design @ layer)
    layers: list[FloatArray] = []
    errors: list[float] = []
    for penalty in penalties:
        ridge = penalty * penalised
        hessian = squares.T @ _curvature(p) + ridge
        layer = _minimise_log_loss(design, y, ridge, layer, hessian)
        logits = design @ layer
        p = softmax(logits)
        curvature = _curvature(p)
        reach = squares @ (1 / (squares.T @ curvature + ridge))
        left_out = logits + reach * (p - y) / np.maximum(1 - reach * curvature, 0.01)
        layers.append(layer)
        errors.append(-float(np.vdot(y, np.log(softmax(left_out)))) / n)
        if len(errors) - np.argmin(errors) > 2:
            break
    best = layers[np.argmin(errors)]
    return PenaltyPath(penalties[: len(errors)], np.array(errors), best[:-1], best[-1])


def _curvature(p: FloatArray) -> FloatArray:
    # The k logits have k - 1 degrees of freedom; the factor makes two classes exact.
    k: int = p.shape[1]
    return p * (1 - p) * (k / (k - 1))


def _minimise_log_loss(
    design: FloatArray, y: FloatArray, ridge: FloatArray, start: FloatArray, hessian: FloatArray
) -> FloatArray:
    """L-BFGS from `start`, in units where the diagonal `hessian` is 1, so that few steps do."""
    from scipy.optimize import minimize

    unit = 1 / np.sqrt(hessian)
    # Classes run along the first axis: numpy reduces over a short last axis slowly.
    classes = np.ascontiguousarray(y.T)

    def loss_and_gradient(step: FloatArray) -> tuple[float, FloatArray]:
        layer = start + unit * step.reshape(start.shape)
        logits = layer.T @ design.T
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        loss = np.log(total).sum() - np.vdot(classes, logits) + np.vdot(ridge * layer, layer) / 2
        gradient = ((odds / total - classes) @ design).T + ridge * layer
        return float(loss), (unit * gradient).ravel()

    options = {"maxiter": 100, "gtol": 1e-3, "ftol": 1e-10}
    found = minimize(
        loss_and_gradient, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    layer: FloatArray = start + unit * found.x.reshape(start.shape)
    return layer
