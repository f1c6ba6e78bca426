"""Totals that are no exact sums: curved, lettered, ranked, or with a part that the table lacks.

An honest mark adds to what the other marks say about the target. A total that holds the target
explains them away: among students with one total, better other marks mean a *worse* target.
"""

from typing import Literal

import numpy as np
from scipy.special import ndtri

from app.engine.arrays import FloatArray
from app.engine.estimators.linear import left_over, solve_layer
from app.engine.ranks import mid_ranks, standard_scores

MAX_LEVELS = 8
MAX_MARKS = 60
MIN_ROWS = 10
PENALTY = 0.02
# The factor by which the suspect must cut the other marks' error: for proof, and for a hint.
FALL, HINTING_FALL = 1.3, 1.1


def explains_away(
    x: FloatArray, y: FloatArray, marks: FloatArray, *, is_ranked: bool
) -> Literal["proof", "hint"] | None:
    """For the suspect x, the target y and the other columns (n, p), all NaN where blank."""
    known = ~np.isnan(x + y)
    if known.sum() < MIN_ROWS or np.ptp(y[known]) == 0:
        return None
    y, curves = standard_scores(y[known]), curves_of(x[known], is_ranked=is_ranked)
    inputs = _related(marks[known], y)
    joint = _left_out_prediction(inputs, y)
    before, spare_before = left_over(np.column_stack([np.ones(len(y)), joint]), y)
    after, spare = left_over(np.column_stack([curves, joint]), y)
    if spare < MIN_ROWS / 2:
        return None
    variance = max(after / spare, 1e-12)
    fall = np.sqrt(before / spare_before / variance)
    own = joint - curves @ np.linalg.lstsq(curves, joint)[0]
    t = own @ y / np.sqrt(variance * (own @ own) + 1e-300)
    is_proven = fall > FALL and t < -_least_t(len(y))
    is_lettered = not is_ranked or _is_coarse(x[known])
    if not is_proven and fall > 1 and joint.any() and is_lettered != _is_coarse(y):
        line = curves @ np.linalg.lstsq(curves, y)[0] if is_lettered else x[known]
        x = standard_scores(line * np.sign(line @ y))
        part = x - y * np.linalg.lstsq(np.column_stack([y, inputs]), x)[0][0]
        rest = _left_out_prediction(inputs, part)
        is_proven = _letters_hold(x, y, rest) if is_lettered else _splits(x, y, rest, inputs)
    return "proof" if is_proven else "hint" if fall > HINTING_FALL and t < 1 else None


def curves_of(x: FloatArray, *, is_ranked: bool) -> FloatArray:
    """Columns (n, c) whose sums can undo a curve, a ranking or a lettering of x, and a constant."""
    if _is_coarse(x) or not is_ranked:
        return np.asarray(x[:, None] == np.unique(x)[: 3 * MAX_LEVELS], dtype=np.float64)
    scores = standard_scores(x)
    floor = (x == x.min()) * (np.sum(x == x.min()) > 4)  # Grade points are 0 for any fail.
    return np.column_stack([np.ones(len(x)), scores, scores**2, ndtri(mid_ranks(x)), floor])


def _least_t(rows: int) -> float:
    """Honest marks have a t above 0, so in a small class less than 3 below it will do."""
    return float(min(1.3 + np.sqrt(rows) / 8, 3))


def _is_coarse(x: FloatArray) -> bool:
    return len(np.unique(x.round(9))) <= MAX_LEVELS


def _related(marks: FloatArray, y: FloatArray) -> FloatArray:
    """The marks, and the patterns of their blanks, that go with y."""
    blank = np.isnan(marks)
    inputs = standard_scores(np.hstack([marks, blank[:, blank.any(axis=0)]]))
    correlations = np.abs(y @ inputs) / len(y)
    best = np.argsort(-correlations)[:MAX_MARKS]
    least = max(2 / np.sqrt(len(y)), correlations.max(initial=0) / 2)
    return inputs[:, best[correlations[best] > least]]


def _left_out_prediction(inputs: FloatArray, y: FloatArray) -> FloatArray:
    """Each row's y by ridge regression on the other rows, as a standard score."""
    axes, lengths, _ = np.linalg.svd(inputs, full_matrices=False)
    gains = lengths**2 / (lengths**2 + 2 * inputs.shape[1])
    leverage = axes**2 @ gains
    return standard_scores((axes @ (gains * (y @ axes)) - leverage * y) / (1 - leverage))


def _splits(x: FloatArray, y: FloatArray, rest: FloatArray, inputs: FloatArray) -> bool:
    """For classes, where a straight line misleads: whether x less the other marks splits them."""
    others = np.column_stack([rest, inputs[:, : min(len(y) // 50, 4)]])
    weights, loss = _ordinal_fit(y, x, *others.T)
    if weights[0] < 0 or others @ weights[1:] @ y > 0 or rest @ y < 0:
        return False
    alone, without = _ordinal_fit(y, x)[1], _ordinal_fit(y, *others.T)[1]
    # The likelihood ratio stands in for t², since t fails where the split is exact.
    is_significant = 2 * (alone - loss) > _least_t(len(y)) ** 2 + len(weights) - 2
    return is_significant and without > FALL**2 * loss


def _letters_hold(x: FloatArray, y: FloatArray, rest: FloatArray) -> bool:
    """Letters blur a total, so this judges the number behind them: a y + b rest + noise.

    With r the correlation of y and the rest, that explains away if a b (1 - r²) > r var(noise).
    """
    # Two levels are as often a cause, and a total follows its heaviest part closely.
    if len(np.unique(x.round(9))) < 3 or x @ y < 0.65 * len(y):
        return False
    (a, b), r = _ordinal_fit(x, y, rest)[0], float(y @ rest / len(y))
    excess = a * b * (1 - r**2) / (max(r, 0.3) * np.pi**2 / 3)
    return bool(a > 0 and r > 0 and excess > 1.5 * np.exp(5 / np.sqrt(len(y))))


def _ordinal_fit(levels: FloatArray, *inputs: FloatArray) -> tuple[FloatArray, float]:
    """The inputs' weights in a logistic fit of all cuts between the levels, and its log loss."""
    cuts = np.unique(levels.round(9))[:-1]
    above = (levels.round(9) > cuts[:, None]).ravel()
    marks = np.eye(len(cuts)).repeat(len(levels), axis=0)
    design = np.hstack([np.tile(np.column_stack(inputs), (len(cuts), 1)), marks])
    fit = solve_layer(design, np.eye(2)[1 * above], PENALTY)
    logits = (design @ fit.weights + fit.bias) @ [-1, 1]
    loss = np.logaddexp(0, np.where(above, -logits, logits)).sum()
    return fit.weights[: len(inputs)] @ [-1, 1], float(loss)
