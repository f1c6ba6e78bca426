"""Whether two columns say the same thing. Each is (n,), NaN where blank; levels are codes."""

from bisect import bisect_right

import numpy as np
from scipy.special import gammaln

from app.engine.arrays import FloatArray, IntArray
from app.engine.ranks import standard_ranks
from app.predictors.inputs.features import Feature
from app.predictors.training.screening.evidence import Evidence

# Of the rows that guessing would get wrong, the share that may break the rule: marks overridden.
EXCEPTIONS = 0.03
MANY_LEVELS = 8
MAX_BANDS = 5
FEW_ROWS = 20
MAX_LOOKUP = 20
_STEPS = (1, 0.5, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)

# The accepted chance that any of a table's honest columns lines up with the target by luck.
CHANCE = 0.01


def copies_of(
    evidence: Evidence, y: FloatArray, *, ordered: bool = True, classes: bool = False
) -> list[int]:
    """The features that restate y: in its order, on another scale, or by where they are blank."""
    features = evidence.columns[: evidence.feature_count]
    limit = np.log(CHANCE / len(features))
    closeness = np.abs(standard_ranks(y[:, None])[:, 0] @ evidence.ranks) / len(y)

    def is_copy(feature: Feature, x: FloatArray, is_close: bool) -> bool:
        chances = [0.0]
        if is_close or not feature.is_ranked:
            chances.append(same_order(x, y, x_ordered=feature.is_ranked, y_ordered=ordered))
        if classes and len(np.unique(x)) < MAX_LOOKUP:
            # Codes for the classes, or for finer outcomes, can be in any order.
            chances.append(same_order(x, y, x_ordered=False, y_ordered=False))
        if (blank := np.isnan(x)).any() and not blank.all() and not np.isnan(y).any():
            # A resit mark is blank exactly for those who passed. Work that was never handed in
            # is blank for the lowest scorers, but as a cause.
            lowest = not classes and y[blank].mean() < y.mean()
            chances.append(
                same_order(1.0 * blank, y, x_ordered=True, y_ordered=ordered, causes=lowest)
            )
        is_number = is_close and not classes and feature.is_numeric
        return min(chances) < limit or (is_number and rescaled(x, y))

    is_close = (closeness > 0.1) | (not ordered)
    return [j for j, f in enumerate(features) if is_copy(f, evidence.codes[:, j], is_close[j])]


def copies_within_groups(evidence: Evidence, y: FloatArray) -> list[int]:
    """The features that keep y's order within each group, as a rank in the class does."""
    known, found = np.flatnonzero(~np.isnan(y)), []
    codes = evidence.codes[:, : evidence.feature_count]
    for groups in evidence.groupings:
        order = known[np.lexsort((y[known], groups[known]))]
        borders = np.diff(groups[order]) != 0
        steps = np.diff(codes[order], axis=0)[~borders & (np.diff(y[order]) > 0)]
        wrong, right = np.sort([(steps > 0).sum(axis=0), (steps < 0).sum(axis=0)], axis=0)
        for j in np.flatnonzero((wrong <= EXCEPTIONS * right) & (right > max(len(steps) / 2, 12))):
            parts = np.split(order, np.flatnonzero(borders) + 1)
            chances = [same_order(codes[p, j], y[p], x_ordered=True, y_ordered=True) for p in parts]
            if np.mean(np.less(chances, 0)) > 0.5 and sum(chances) < 5 * np.log(CHANCE):
                found.append(int(j))
    return found


def rounding_step(values: FloatArray) -> float:
    """The step that a column's known values were rounded to."""
    known = values[~np.isnan(values)]
    fits = (s for s in _STEPS if np.abs(known / s - np.round(known / s)).max(initial=0) < 1e-4)
    step = next(fits, 0.0)
    spread = float(known.std()) if len(known) else 0.0
    return max(step if known.any() and step <= np.abs(known).max() else 0.0, 1e-6 * spread)


def rescaled(a: FloatArray, b: FloatArray) -> bool:
    """Whether b is a on another scale, within rounding, on most rows.

    Two totals that treat blanks differently agree only on the complete rows. Where rounding is
    coarse, honest marks often agree too, so nearly every row must.
    """
    a, b = _both_known(a, b)
    if len(np.unique(a)) < MANY_LEVELS or np.ptp(b) == 0:
        return False
    if np.array_equal(a, b):
        return True
    order = np.argsort(a)
    low, high = order[: len(a) // 2], order[-(len(a) // 2) :]
    apart = a[high] > a[low]
    slope = np.median((b[high] - b[low])[apart] / (a[high] - a[low])[apart])
    tolerance = (rounding_step(b) + abs(slope) * rounding_step(a)) * 0.75
    misses = b - slope * a
    agree = np.abs(misses - np.median(misses)) <= tolerance
    if tolerance > 0.15 * b.std() or len(np.unique(b[agree])) < MANY_LEVELS:
        return False
    varied = np.unique(b[agree], return_counts=True)[1].max() < agree.sum() / 2
    if not varied or agree.mean() < (0.6 if tolerance < 0.01 * b.std() else 0.95):
        return False
    if tolerance > 0.03 * b.std():
        # Rounding never swaps two rows; honest marks that lie within a point of each other do.
        ranks = _ranks(b[agree] * np.sign(slope))
        if _longest_rise(ranks[np.lexsort((ranks, a[agree]))]) < len(ranks) or _marked_twice(a, b):
            return False
    return not _is_measured(a, b)


def same_order(
    x: FloatArray, y: FloatArray, *, x_ordered: bool, y_ordered: bool, causes: bool = True
) -> float:
    """The log chance that unrelated columns line up as these do; 0 if they don't.

    They line up when one never falls as the other rises, and one is a function of the other: a
    percentage, a letter, a pass flag. With `causes`, levels of x that split y into clusters far
    apart are taken for its cause, since bands cut from a score touch each other.
    """
    x, y = _both_known(x, y)
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return 0.0
    a = _ranks(x) if x_ordered else _ranks_by(x, y)
    b = _ranks(y) if y_ordered else _ranks_by(y, a.astype(np.float64))
    if np.ptp(a) == 0 or abs(correlation := np.corrcoef(a, b)[0, 1]) < 0.15:
        return 0.0
    b = b if correlation > 0 else b.max() - b
    n, counts_a, counts_b = len(a), np.bincount(a), np.bincount(b)
    allowed = EXCEPTIONS * (n - max(counts_a.max(), counts_b.max()))
    if len(counts_a) == 2 < len(counts_b):
        # One cut is weak evidence: a strong two-level cause also splits y but for a few rows.
        allowed = 0
    exceptions = n - _longest_rise(b[np.lexsort((b, a))])
    fine = min(len(counts_a), len(counts_b)) >= MANY_LEVELS and abs(correlation) > 0.99
    if exceptions > allowed or not (fine or min(_strays(a, b), _strays(b, a)) <= 3 * allowed):
        return 0.0
    # In a small class, two honest marks can rank everyone alike. Only a one-to-one match counts.
    both_marks = x_ordered and y_ordered and min(len(counts_a), len(counts_b)) > MAX_BANDS
    if both_marks and n < FEW_ROWS and _strays(a, b) + _strays(b, a) > 0:
        return 0.0
    if causes and y_ordered and len(counts_a) < MANY_LEVELS and _far_apart(a, y):
        return 0.0
    if causes and both_marks and (_is_measured(x, y) or _marked_twice(x, y)):
        return 0.0
    cells = np.unique(a * len(counts_b) + b, return_counts=True)[1]
    chance = _log_orders(counts_a) + _log_orders(counts_b) - _log_orders(cells) - gammaln(n + 1)
    for ordered, counts in ((x_ordered, counts_a), (y_ordered, counts_b)):
        chance += 0 if ordered else gammaln(len(counts) + 1) - np.log(2)
    return min(0.0, float(chance + np.log(2) + exceptions * np.log(n)))


def _both_known(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray]:
    known = ~np.isnan(a + b)
    return a[known], b[known]


def _ranks(values: FloatArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]


def _ranks_by(levels: FloatArray, other: FloatArray) -> IntArray:
    """Levels without an order of their own, ranked by the other column's mean."""
    codes = _ranks(levels)
    return np.argsort(np.argsort(np.bincount(codes, other) / np.bincount(codes)))[codes]


def _longest_rise(values: IntArray) -> int:
    """The length of the longest subsequence that never falls."""
    ends: list[int] = []
    for value in values.tolist():
        place = bisect_right(ends, value)
        ends[place : place + 1] = [value]
    return len(ends)


def _strays(key: IntArray, value: IntArray) -> int:
    """Rows whose value is not their key's commonest."""
    width = value.max() + 1
    pairs, counts = np.unique(key * width + value, return_counts=True)
    commonest = np.zeros(key.max() + 1, dtype=np.int64)
    np.maximum.at(commonest, pairs // width, counts)
    return len(key) - int(commonest.sum())


def _far_apart(levels: IntArray, y: FloatArray) -> bool:
    clusters = sorted((y[levels == level] for level in range(levels.max() + 1)), key=np.mean)
    gaps = np.array([c.min() for c in clusters[1:]]) - [c.max() for c in clusters[:-1]]
    within = np.sqrt(sum(len(c) * c.var() for c in clusters) / len(y))
    return bool(within > 0 and gaps.min() > max(within, 2 * np.median(np.diff(np.unique(y)))))


def _is_measured(x: FloatArray, y: FloatArray) -> bool:
    """Whether y scatters closely about a smooth curve of x, by more than rounding explains.

    That is an instrument's reading, which keeps the order of a few standards. A copy has no
    scatter, and a rank or a band strays from any smooth curve by far more.
    """
    levels = len(np.unique(x))
    if levels <= MAX_BANDS:
        return False
    if levels < len(x) and _far_apart(_ranks(x), y):
        return True
    degree = min(levels // 3, 5)
    # With `full`, a poorly conditioned fit is no warning.
    curve = np.polynomial.Polynomial.fit(x, y, degree, full=True)[0]
    misses = (y - curve(x))[np.argsort(x, kind="stable")]
    scatter = np.sqrt(misses @ misses / (len(x) - degree - 1))
    by_y, by_x = np.array([rounding_step(y), rounding_step(x) * y.std() / x.std()]) / np.sqrt(12)
    is_noise = np.mean(np.diff(misses) ** 2) > misses.var() and not 0.6 * by_x < scatter < 2 * by_x
    return bool(is_noise and max(2 * by_y, 1e-4 * y.std()) < scatter < 0.03 * y.std())


def _marked_twice(x: FloatArray, y: FloatArray) -> bool:
    """Whether two marks on one scale are often a step apart, either way. A copy would be equal."""
    apart = (x - y) / max(rounding_step(x), rounding_step(y))
    return bool(
        np.abs(apart).max() < 3.5 and min(np.mean(apart > 0.9), np.mean(apart < -0.9)) > 0.03
    )


def _log_orders(counts: IntArray) -> float:
    return float(gammaln(counts + 1).sum())
