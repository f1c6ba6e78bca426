"""How good held-out predictions are, and how sure that is.

Targets and predictions are (n, 1) values or (n, k) one-hot classes and probabilities. `units` (n,)
codes the rows that belong together, such as one student's: they count as one piece of evidence.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from app.engine.arrays import FloatArray, IntArray
from app.engine.uncertainty.intervals import wilson_bounds

CONFIDENCE = 0.95
RESAMPLES = 500
# More units than this are pooled at random, which leaves the variance of a sum as it was.
MAX_BLOCKS = 1000
LEAST_PROBABILITY = 1e-15
# Resamples of fewer units can have almost no variance, which sends R² to minus thousands.
MIN_UNITS_FOR_R2_BOUNDS = 10

_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class Estimate:
    """A figure and its confidence interval. None stands for what the rows can't tell."""

    value: float | None
    bounds: tuple[float, float] | None = None


# A model and its baseline are measured on the same units, one after the other.
@lru_cache(maxsize=1)
def _resamples(count: int) -> tuple[IntArray, FloatArray]:
    """Each unit's block (count,), and the blocks' weights (1 + RESAMPLES, blocks), read-only."""
    rng, size = np.random.default_rng(0), min(count, MAX_BLOCKS)
    blocks = rng.permutation(count) % size
    drawn = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    weights = np.vstack([np.ones(size), drawn])
    weights.flags.writeable = False
    return blocks, weights


class Bootstrap:
    """Resamples whole units. Every metric here is a function of sums, so rows are read once."""

    def __init__(self, units: IntArray) -> None:
        self.units = np.unique(units, return_inverse=True)[1]
        blocks, self.weights = _resamples(int(self.units.max()) + 1)
        self.size = self.weights.shape[1]
        self.block_of = blocks[self.units]

    def sums(self, values: FloatArray) -> FloatArray:
        """The sum of `values` (n,) over the rows as they are, and then over each resample."""
        return np.asarray(self.weights @ np.bincount(self.block_of, values, self.size))

    def ratio(self, top: FloatArray, bottom: FloatArray) -> FloatArray:
        """Sum over sum, NaN where there is nothing to divide by."""
        below = self.sums(bottom)
        return self.sums(top) / np.where(below > 0, below, np.nan)

    def mean(self, values: FloatArray) -> FloatArray:
        return self.ratio(values, np.ones(len(values)))

    def estimate(self, series: FloatArray) -> Estimate:
        """Percentile bounds, moved outwards as Student's t would move them for few units."""
        value, draws = float(series[0]), series[1:][np.isfinite(series[1:])]
        if not np.isfinite(value):
            return Estimate(None)
        if self.size < 2 or len(draws) == 0:
            return Estimate(value)
        tail = ndtr(stdtrit(self.size - 1, _TAIL) * np.sqrt(self.size / (self.size - 1)))
        low, high = np.quantile(draws, [tail, 1 - tail])
        return Estimate(value, (min(float(low), value), max(float(high), value)))

    def share(self, hits: FloatArray, among: FloatArray) -> Estimate:
        """The share of 0/1 `hits` (n,) in the rows that `among` (n,) marks with 1."""
        return _at_least_wilson(self.estimate(self.ratio(hits * among, among)), float(among.sum()))


def regression_metrics(
    actual: FloatArray, predicted: FloatArray, units: IntArray
) -> dict[str, Estimate]:
    """Metrics of values (n,). `bias` is the mean of predicted less actual."""
    bootstrap = Bootstrap(units)
    errors, centred = predicted - actual, actual - actual.mean()
    squared = bootstrap.mean(errors**2)
    variance = bootstrap.mean(centred**2) - bootstrap.mean(centred) ** 2
    varies = (variance > 1e-12 * variance[0]) & (np.ptp(actual) > 0)
    with np.errstate(over="ignore"):
        relative = np.abs(errors[actual != 0] / actual[actual != 0])
    worst = float(relative.max()) if len(relative) and np.isfinite(relative).all() else None
    r2 = bootstrap.estimate(1 - squared / np.where(varies, variance, np.nan))
    return {
        "rmse": bootstrap.estimate(np.sqrt(squared)),
        "mae": bootstrap.estimate(bootstrap.mean(np.abs(errors))),
        "r2": r2 if bootstrap.size >= MIN_UNITS_FOR_R2_BOUNDS else Estimate(r2.value),
        "max_relative_error": Estimate(worst),
        "bias": bootstrap.estimate(bootstrap.mean(errors)),
    }


def classification_metrics(
    y: FloatArray,
    probabilities: FloatArray,
    answers: IntArray,
    positive: int | None,
    units: IntArray,
) -> dict[str, Estimate]:
    """Metrics of probabilities (n, k) and of the classes (n,) given as answers.

    Precision and recall are the positive class's, or without one the mean over the classes
    present; they are 0 with nothing to divide by. AUC is the mean of each class against the rest.
    """
    bootstrap = Bootstrap(units)
    given = np.eye(y.shape[1])[answers]
    present = np.flatnonzero(y.any(axis=0)).tolist()
    brier = ((probabilities - y) ** 2).sum(axis=1) / (2 if y.shape[1] == 2 else 1)

    def rate(hits: FloatArray, among: FloatArray) -> Estimate:
        if positive is None:
            each = [
                np.nan_to_num(bootstrap.ratio(hits[:, c] * among[:, c], among[:, c]))
                for c in present
            ]
            return bootstrap.estimate(np.mean(each, axis=0))
        found = bootstrap.share(hits[:, positive], among[:, positive])
        return Estimate(0.0) if found.value is None else found

    auc = Estimate(None)
    if len(present) > 1:
        ranked = present[1:] if y.shape[1] == 2 else present
        areas = [_auc(bootstrap, y[:, c], probabilities[:, c]) for c in ranked]
        auc = bootstrap.estimate(np.clip(np.mean(areas, axis=0), 0, 1))
        # Pairs share rows. By Hanley and McNeil's variance near an area of 1, they count as fewer.
        pairs = (len(y) ** 2 - float((y.sum(axis=0) ** 2).sum())) / 2
        auc = _at_least_wilson(auc, 4 * pairs / (len(y) + 2))
    return {
        "log_loss": bootstrap.estimate(bootstrap.mean(row_losses(y, probabilities))),
        "accuracy": bootstrap.share((given * y).sum(axis=1), np.ones(len(y))),
        "auc": auc,
        "brier": bootstrap.estimate(bootstrap.mean(brier)),
        "precision": rate(y, given),
        "recall": rate(given, y),
    }


def row_losses(y: FloatArray, predicted: FloatArray) -> FloatArray:
    """Each row's squared error, or its log loss."""
    if y.shape[1] == 1:
        return (predicted[:, 0] - y[:, 0]) ** 2
    return np.asarray(-np.log(np.maximum((y * predicted).sum(axis=1), LEAST_PROBABILITY)))


def paired_p_value(
    losses: FloatArray, rival_losses: FloatArray, units: IntArray, overlap: int = 0
) -> float:
    """One-sided paired t-test, clustered by unit, that `losses` (n,) are the smaller on average.

    Where units are in time order and each shares errors with the next `overlap`, this is the
    Diebold-Mariano test with the small-sample correction of Harvey, Leybourne and Newbold.
    """
    gains = rival_losses - losses
    unit_of = np.unique(units, return_inverse=True)[1]
    deviations = np.bincount(unit_of, gains - gains.mean())
    count = len(deviations)
    # A gain that is only rounding is none, however steady it is.
    if count < 2 or abs(gains.sum()) <= 1e-9 * rival_losses.sum():
        return 1.0
    # Few units can't support many autocovariances, and a negative sum of them is taken for noise.
    lags = min(overlap, int(np.cbrt(count)), count - 2)
    shared = sum(deviations[lag:] @ deviations[:-lag] for lag in range(1, lags + 1))
    variance = (deviations**2).sum() + 2 * max(shared, 0)
    spread = np.sqrt(variance * count / (count - lags - 1) * (count / (count - lags)))
    if spread == 0:
        return float(gains.sum() < 0)
    return float(stdtr(count - 1, -gains.sum() / spread))


def _auc(bootstrap: Bootstrap, cases: FloatArray, scores: FloatArray) -> FloatArray:
    """The area under the ROC curve, resampled through each row's placement among the other side."""
    levels = np.unique(scores, return_inverse=True)[1]

    def share_below(side: FloatArray) -> FloatArray:
        counts = np.bincount(levels, side)
        return np.asarray(((counts.cumsum() - counts / 2) / side.sum())[levels])

    others = 1 - cases
    by_cases = bootstrap.ratio(cases * share_below(others), cases)
    by_others = bootstrap.ratio(others * (1 - share_below(cases)), others)
    return np.asarray(by_cases + by_others - by_cases[0])


def _at_least_wilson(found: Estimate, count: float) -> Estimate:
    """A share's bounds, widened to Wilson's interval: resampling 10 of 10 shows no doubt."""
    if found.value is None or found.bounds is None:
        return found
    low, high = np.clip(wilson_bounds(np.array(found.value), count, ndtri(_TAIL)), 0, 1).tolist()
    return Estimate(found.value, (min(low, found.bounds[0]), max(high, found.bounds[1])))
