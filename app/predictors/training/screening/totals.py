"""Columns that are weighted sums of others, exact to within rounding.

Weights are never negative, which is what tells a total from its parts: a part can be recovered
from the total only by subtracting.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.predictors.training.screening.copies import rescaled, rounding_step
from app.predictors.training.screening.formulas import Parts, formulas

MAX_CANDIDATES = 15  # by each of two measures
MAX_TWINS = 12
MAX_PARTS = 100
MIN_SPARE_ROWS = 5
COARSE = 0.06  # rounding error, as a share of the total's standard deviation
LOG_CHANCE = np.log(1e-4)


@dataclass(frozen=True)
class _Sum:
    """A fit of centred, standardised columns on the rows that it holds for."""

    design: FloatArray  # (m, p)
    total: FloatArray  # (m,)
    weights: FloatArray  # (p,)
    error: float  # root mean square, allowing for the weights fitted


def find_totals(columns: Parts, suspects: BoolArray) -> list[int]:
    """The columns that are sums of column 0 and others. `suspects` are always tried."""
    every, rows = columns.values, len(columns.values)
    if every.shape[1] < 3:
        return []
    standard = _standardised(every)
    correlation = standard.T @ standard / rows
    chosen = _candidates(correlation, suspects)
    if np.isnan(every).any():
        zeroed = _standardised(np.nan_to_num(every))
        chosen |= _candidates(zeroed.T @ zeroed / rows, suspects)
    candidates = sorted(chosen, key=lambda j: -correlation[0, j])
    nearest = np.argsort(-correlation[candidates], axis=1)[:, :MAX_TWINS].tolist()
    twins = {
        c: [j for j in near if j and rescaled(every[:, c], every[:, j])]
        for c, near in zip(candidates, nearest, strict=True)
    }
    found: list[int] = []
    # One total can stand in for y in the sum of another, so each find earns the rest a new try.
    for _ in range(len(candidates)):
        before = len(found)
        for c in candidates:
            parts = np.setdiff1d(np.arange(every.shape[1]), [c, *twins[c], *found])
            if c not in found and _needs_first(every[:, c], columns.only(parts)):
                found += [j for j in {c, *twins[c]} if j not in found]
        if len(found) == before:
            break
    return sorted(map(int, found))


def is_sum_of(total: FloatArray, parts: Parts) -> bool:
    return parts.values.size > 0 and any(_exact_sums(total, parts))


def find_terms(y: FloatArray, columns: FloatArray) -> list[int]:
    """The columns (n, p) that y (n,) is a sum or difference of, if it is one of two or more."""
    count = columns.shape[1]
    for values in (columns, np.hstack([columns, -columns])):
        width = values.shape[1]
        parts = Parts.of(values, np.arange(width))
        for fit in _exact_sums(y, parts):
            if len(fit.weights) < width:
                return list(range(count))  # They were pooled into one term.
            used = np.flatnonzero(fit.weights[:width] > 3 * fit.error / np.sqrt(len(y)))
            if len(terms := np.unique(used % count)) > 1:
                return [int(j) for j in terms]
    return []


def _candidates(correlation: FloatArray, suspects: BoolArray) -> set[int]:
    """Columns that the others explain well, and that go with column 0 alone or given the rest."""
    precision = np.linalg.inv(correlation + 1e-3 * np.eye(len(correlation)))
    own = np.diag(precision)
    possible = (own > 2) & (np.arange(len(own)) > 0)
    chosen = set(np.flatnonzero(suspects & possible)[: 2 * MAX_CANDIDATES].tolist())
    for measure in (correlation[0], -precision[0] / np.sqrt(own)):
        ranked = np.argsort(-measure)
        chosen |= set(ranked[possible[ranked]][:MAX_CANDIDATES].tolist())
    return chosen


def _needs_first(total: FloatArray, parts: Parts) -> bool:
    """Whether the total is an exact sum of the parts, and stops being one without the first."""
    for fit in _exact_sums(total, parts):
        if fit.weights[0] == 0 or fit.design.shape[1] < 2:
            continue
        error = _solve(fit.design[:, 1:], fit.total)[1]
        spare = len(fit.total) - np.count_nonzero(fit.weights) - 1
        ratio = error / max(fit.error, 1e-7)
        rest = fit.design[:, 1:] @ fit.weights[1:]
        # If y = a - b then a = y + b, but there it is y that moves against b, not a that follows.
        follows = (fit.design[:, 0] + fit.total) @ rest >= 0
        if ratio > 1.3 and spare * (ratio**2 - 1) > 25 and follows and rest.std() > fit.error:
            return True
    return False


def _exact_sums(total: FloatArray, parts: Parts) -> Iterator[_Sum]:
    """The fit of each formula that holds."""
    known = ~np.isnan(total)
    total, step = total[known], rounding_step(total)
    if len(total) < MIN_SPARE_ROWS + 3 or np.ptp(total) == 0:
        return
    for terms, steps in formulas(total, replace(parts, values=parts.values[known])):
        if (fit := _exact_sum(total, terms, step, steps)) is not None:
            yield fit


def _exact_sum(total: FloatArray, parts: FloatArray, step: float, steps: FloatArray) -> _Sum | None:
    n, p = parts.shape
    blank, rows = np.isnan(parts), np.arange(n)
    for attempt in range(4):
        if len(rows) < MIN_SPARE_ROWS + 3 or np.ptp(total[rows]) == 0:
            return None
        design, goal = _standardised(parts[rows]), _standardised(total[rows, None])[:, 0]
        weights, error = _solve(design, goal)
        used, spread = np.flatnonzero(weights), total[rows].std()
        if error > 0.6 or len(used) == 0:
            return None
        gains = weights[used] / np.nanstd(parts[np.ix_(rows, used)], axis=0)
        rounding = np.sqrt(((step / spread) ** 2 + ((gains * steps[used]) ** 2).sum()) / 12)
        # On a coarse scale honest marks come close to a sum too, so no slack is allowed there.
        coarse = rounding > COARSE
        limit = 1.2 * (step / spread / np.sqrt(12) if coarse else rounding)
        spare = len(rows) - len(used) - 1
        ways = gammaln(p + 1) - gammaln(len(used) + 1) - gammaln(p - len(used) + 1)
        unlikely = ways + spare * np.log(max(2 * error, 1e-9)) < LOG_CHANCE
        if error <= min(max(limit, 1e-6), 0.15) and spare >= MIN_SPARE_ROWS and unlikely:
            return _Sum(design, goal, weights, error)
        if attempt < 2 and blank.any():
            needed = weights > 0.05 * weights.max()
            rows = np.flatnonzero(~blank[:, needed].any(axis=1))
            continue
        # A few totals are overridden or capped by hand. They stand far out; noise does not.
        misses = np.abs(goal - design @ weights)
        ordinary = misses <= 6 * np.median(misses)
        if coarse or ordinary.all() or ordinary.mean() < 0.85:
            return None
        rows = rows[ordinary]
    return None


def _solve(design: FloatArray, goal: FloatArray) -> tuple[FloatArray, float]:
    """Weights of at least 0, and the error that they leave."""
    n, p = design.shape
    chosen = np.arange(p) if p <= min(0.75 * n, MAX_PARTS) else _shortlist(design, goal)
    weights = np.zeros(p)
    weights[chosen], norm = nnls(design[:, chosen], goal, maxiter=100 * len(chosen))
    weights[weights < 1e-9] = 0
    return weights, float(norm / np.sqrt(max(n - np.count_nonzero(weights) - 1, 1)))


def _shortlist(design: FloatArray, goal: FloatArray) -> IntArray:
    """With too many columns to fit at once: the first, and then whichever helps most in turn."""
    basis, left, chosen = np.empty((len(goal), 0)), goal, [0]
    lengths = (design**2).sum(axis=0)
    while len(chosen) < min(len(goal) // 2, MAX_PARTS):
        column = design[:, chosen[-1]]
        column = column - basis @ (basis.T @ column)
        column = column / max(float(np.linalg.norm(column)), 1e-12)
        basis, left = np.column_stack([basis, column]), left - column * (column @ left)
        lengths = lengths - (column @ design) ** 2
        gains = np.where(lengths > 1e-8, left @ design, 0) / np.sqrt(np.maximum(lengths, 1e-8))
        if gains.max() ** 2 <= max(1e-14, 4 * (left @ left) / len(goal)):
            break
        chosen.append(int(gains.argmax()))
    return np.array(chosen)


def _standardised(columns: FloatArray) -> FloatArray:
    """Mean 0 and variance 1, with 0 for blanks and throughout a constant column."""
    known = ~np.isnan(columns)
    means = np.sum(columns, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, columns - means, 0)
    spread = centred.std(axis=0)
    return np.asarray(centred / np.where(spread > 1e-12 * np.abs(means), spread, np.inf))
