"""Columns that are weighted sums of others, exact to within rounding.

Weights are never negative, which is what tells a total from its parts: a part can be recovered
from the total only by subtracting.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from app.engine.arrays import FloatArray
from app.engine.ranks import standard_scores
from app.predictors.training.screening.copies import rescaled, rounding_step

MAX_CANDIDATES = 15  # by each of two measures
MIN_INFLATION = 4  # of a sum's variance, by the other columns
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


def find_sums(every: FloatArray, hidden: int, candidates: Sequence[int]) -> list[int]:
    """The candidates among columns (n, p) that are sums of the first `hidden` ones and others."""
    steps = np.array([rounding_step(column) for column in every.T])
    found: list[int] = []
    likely = _likely(every, hidden, candidates)
    twins = {c: [j for j in likely if rescaled(every[:, c], every[:, j])] for c in likely}
    # One total can stand in for a part in the sum of another, so the rest get a second try.
    for c in (c for turn in range(2) for c in likely if c not in found and (found or not turn)):
        parts = np.setdiff1d(np.arange(every.shape[1]), [c, *twins[c], *found])
        fits = _exact_sums(every[:, c], every[:, parts], steps[parts], hidden)
        if any(_needs_first(fit, hidden) for fit in fits):
            found += [j for j in {c, *twins[c]} if j not in found]
    return found


def find_terms(y: FloatArray, columns: FloatArray) -> list[int]:
    """The columns (n, p) that y (n,) is a sum or difference of, if it is one of two or more."""
    count = columns.shape[1]
    for values in (columns, np.hstack([columns, -columns])):
        width = values.shape[1]
        steps = np.array([rounding_step(column) for column in values.T])
        for fit in _exact_sums(y, values, steps, 1):
            if len(fit.weights) < width:
                return list(range(count))  # They were pooled into one term.
            used = np.flatnonzero(fit.weights[:width] > 3 * fit.error / np.sqrt(len(y)))
            if len(terms := np.unique(used % count)) > 1:
                return [int(j) for j in terms]
    return []


def _likely(every: FloatArray, hidden: int, candidates: Sequence[int]) -> list[int]:
    """Those that the others explain well, and that go with the first, alone or given the rest."""
    chosen: dict[int, float] = {}
    for columns in (every, np.nan_to_num(every))[: 1 + np.isnan(every).any()]:
        scores = standard_scores(columns)
        correlation = scores.T @ scores / len(scores)
        precision = np.linalg.inv(correlation + 1e-3 * np.eye(len(correlation)))
        own = np.diag(precision)
        possible = [j for j in candidates if own[j] > MIN_INFLATION]
        for measure in (correlation[:hidden], -precision[:hidden] / np.sqrt(own)):
            ranked = sorted(possible, key=(-measure.max(axis=0)).__getitem__)
            chosen |= {j: correlation[:hidden, j].max() for j in ranked[:MAX_CANDIDATES]}
    return sorted(chosen, key=lambda j: -chosen[j])


def _needs_first(fit: _Sum, hidden: int) -> bool:
    """Whether the total stops being a sum without the first `hidden` parts."""
    if not fit.weights[:hidden].any():
        return False
    others = fit.design[:, hidden:]
    error = _solve(others, fit.total)[1] if others.size else 1
    spare = len(fit.total) - np.count_nonzero(fit.weights) - 1
    ratio = error / max(fit.error, 1e-7)
    rest = others @ fit.weights[hidden:]
    first = standard_scores(fit.design[:, :hidden] @ fit.weights[:hidden, None])[:, 0]
    # If y = a - b then a = y + b, but there it is y that moves against b, not a that follows.
    follows = (first + fit.total) @ rest >= 0
    is_sum = rest.std() > fit.error or np.count_nonzero(fit.weights[:hidden]) > 1
    return bool(ratio > 1.3 and spare * (ratio**2 - 1) > 25 and follows and is_sum)


def _exact_sums(
    total: FloatArray, parts: FloatArray, steps: FloatArray, alone: int
) -> Iterator[_Sum]:
    """The fit of each way of adding up that holds. The first `alone` parts are never pooled."""
    known, step = ~np.isnan(total), rounding_step(total)
    total, parts = total[known], parts[known]
    if len(total) < MIN_SPARE_ROWS + 3 or np.ptp(total) == 0:
        return
    blank, zeros = np.isnan(parts), np.nan_to_num(parts)
    ways = [(parts, steps)]  # If the total knows marks that the export lacks, full rows can tell.
    if blank.any():
        # An excused part counts at the row's own percentage, which is the total itself.
        excused = blank[:, blank.any(axis=0) & (blank.mean(axis=0) < 0.6)] * total[:, None]
        ways += [(zeros, steps), (np.hstack([zeros, excused]), np.pad(steps, (0, len(excused.T))))]
    # Marks that share one weight are one term, so few rows can prove a total of many.
    if len(total) < 3 * len(steps):
        codes = np.minimum(np.arange(len(steps)), alone)
        members = 1.0 * (codes[:, None] == np.unique(codes))
        sums, errors, counts = zeros @ members, np.sqrt(steps**2 @ members), ~blank @ members
        means = sums / np.where(counts > 0, counts, np.nan), errors / members.sum(axis=0)
        ways += [(sums, errors), means][: 1 + blank.any()]
    yield from filter(None, (_exact_sum(total, terms, step, errors) for terms, errors in ways))


def _exact_sum(total: FloatArray, parts: FloatArray, step: float, steps: FloatArray) -> _Sum | None:
    blank, rows, p = np.isnan(parts), np.arange(len(parts)), parts.shape[1]
    # Each further try keeps the rows that have all the parts which the last one used.
    for _ in range(3):
        if len(rows) < MIN_SPARE_ROWS + 3 or np.ptp(total[rows]) == 0:
            return None
        design, goal = standard_scores(parts[rows]), standard_scores(total[rows, None])[:, 0]
        weights, error = _solve(design, goal)
        used, spread = np.flatnonzero(weights), total[rows].std()
        if error > 0.6 or len(used) == 0:
            return None
        gains = weights[used] / np.nanstd(parts[np.ix_(rows, used)], axis=0)
        rounding = np.sqrt(((step / spread) ** 2 + ((gains * steps[used]) ** 2).sum()) / 12)
        # On a coarse scale honest marks come close to a sum too, so no slack is allowed there.
        limit = 1.2 * (step / spread / np.sqrt(12) if rounding > COARSE else rounding)
        spare = len(rows) - len(used) - 1
        ways = gammaln(p + 1) - gammaln(len(used) + 1) - gammaln(p - len(used) + 1)
        unlikely = ways + spare * np.log(max(2 * error, 1e-9)) < LOG_CHANCE
        if error <= min(max(limit, 1e-6), 0.15) and spare >= MIN_SPARE_ROWS and unlikely:
            return _Sum(design, goal, weights, error)
        if not blank.any():
            break
        rows = np.flatnonzero(~blank[:, weights > 0.05 * weights.max()].any(axis=1))
    return None


def _solve(design: FloatArray, goal: FloatArray) -> tuple[FloatArray, float]:
    """Weights of at least 0, and the error that they leave."""
    n, p = design.shape
    chosen = np.arange(p)
    if p > min(0.75 * n, MAX_PARTS):
        # Too many to fit at once: the first, and those that weigh most in the shortest solution.
        shortest = np.r_[np.inf, np.linalg.lstsq(design, goal)[0][1:]]
        chosen = np.argsort(-shortest)[: min(n // 2, MAX_PARTS)]
    weights = np.zeros(p)
    weights[chosen], norm = nnls(design[:, chosen], goal, maxiter=100 * len(chosen))
    weights[weights < 1e-9] = 0
    return weights, float(norm / np.sqrt(max(n - np.count_nonzero(weights) - 1, 1)))
