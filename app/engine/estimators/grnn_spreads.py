"""Choosing a GRNN's spreads by leave-one-out error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.engine.distances import Floats, distance_blocks, lift_centres
from app.engine.estimator import FloatArray, Progress
from app.engine.sampling import sample_rows

# The error is measured at this many rows, each predicted from this many others.
SCORED_ROWS = 2_000
NEIGHBOUR_ROWS = 5_000
# Wide tables use fewer rows, so that rows² x inputs stays below this.
PAIR_CELLS = 2e9
# Lighter weights are raised to 2 to this power: subnormal numbers are many times slower.
LEAST_EXPONENT = -60.0
# What an input pays, in log likelihood, for each unit of deviation / spread. As in the lasso, this
# drops inputs that only fit noise.
SHARPNESS_COST = 4.0
ITERATIONS = 30
# Shares of the class prior that may be mixed into the probabilities.
SMOOTHINGS = (0, 0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5)


@dataclass(frozen=True)
class Choice:
    shared_spread: float  # the best single spread
    spreads: FloatArray  # (d,)
    smoothing: float
    curve: tuple[FloatArray, FloatArray]  # RMSE or log loss against a single spread


def smoothed(y: FloatArray, share: float) -> FloatArray:
    """Mix the class prior into one-hot targets (n, k), so that no probability is 0."""
    prior: FloatArray = (y.sum(axis=0) + 0.5) / (len(y) + y.shape[1] / 2)
    return (1 - share) * y + share * prior


class SpreadSearch:
    """Scores spreads on centred rows (n, d) with targets (n, k), in bounded time and memory."""

    def __init__(self, rows: FloatArray, y: FloatArray, rng: np.random.Generator) -> None:
        limit = min(NEIGHBOUR_ROWS, int(np.sqrt(PAIR_CELLS / rows.shape[1])))
        # Shuffled, so that the first rows are a fair sample to score.
        sample = rng.permutation(sample_rows(len(rows), limit, rng))
        self.rows = rows[sample]
        self.scored = min(len(sample), SCORED_ROWS)
        self.classes = y.shape[1] > 1
        self.target_unit = 1.0 if self.classes else float(y.std()) or 1.0
        self.y = y[sample] if self.classes else (y[sample] - y.mean()) / self.target_unit
        # Even the least smoothing is worth one row, so that one surprise can't swamp the loss.
        self.least_smoothing = 1 / (len(sample) + 1) if self.classes else 0.0
        targets = smoothed(self.y, self.least_smoothing)
        self.sums = np.column_stack([targets, np.ones(len(sample))]).astype(np.float32)

    def among(self, spreads: FloatArray, *, leave_out: bool = True) -> Choice:
        """Take the single spread with the least error."""
        d = self.rows.shape[1]
        scores = [self._score(np.full(d, spread), leave_out=leave_out) for spread in spreads]
        errors, smoothings = np.array(scores).T
        best = errors.argmin()
        spread = float(spreads[best])
        return Choice(spread, np.full(d, spread), float(smoothings[best]), (spreads, errors))

    def per_input(self, progress: Progress) -> Choice:
        """Start from the best single spread, then move each input's by L-BFGS."""
        from scipy.optimize import minimize

        deviations = self.rows.std(axis=0)
        radius = float(np.linalg.norm(deviations)) or 1.0
        shared = self.among(radius * np.geomspace(0.04, 2, 9))
        if not deviations.any():
            return shared
        unit = 4 / self.scored
        finished = iter(np.linspace(0.2, 1, ITERATIONS + 1))

        def objective(log_spreads: FloatArray) -> tuple[float, FloatArray]:
            loss, gradient = self.loss_and_gradient(log_spreads)
            costs = SHARPNESS_COST * deviations * np.exp(-log_spreads)
            # The first step is as long as the gradient, so keep that of a modest size.
            return (loss + costs.sum()) * unit, (gradient - costs) * unit

        start = np.log(shared.spreads)
        found = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(np.log(radius) - 5.5, np.log(radius) + 5)] * len(start),
            callback=lambda _: progress(float(next(finished))),
            options={"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS, "ftol": 1e-4},
        )
        spreads = np.exp(found.x)
        return Choice(shared.shared_spread, spreads, self._score(spreads)[1], shared.curve)

    def loss_and_gradient(self, log_spreads: FloatArray) -> tuple[float, FloatArray]:
        """The left-out rows' negative log likelihood, and its slope along each log spread.

        With normalised weights w, predictions p and g_i = ∂loss/∂p_i:
            G_ij = w_ij g_i·(y_j - p_i),   ∂loss/∂log spread_c = ln 4 Σ_ij G_ij (z_ic - z_jc)²
        G's rows sum to zero, so the square reduces to z_jc² - 2 z_ic z_jc.
        """
        z = (self.rows / np.exp(log_spreads)).astype(np.float32)
        powers = np.hstack([z, z * z])
        loss, gradient = 0.0, np.zeros(len(log_spreads))
        for run, weights in self._weight_blocks(z, leave_out=True):
            totals = weights @ self.sums
            p = totals[:, :-1] / totals[:, -1:]
            y = self.y[run]
            loss += -np.vdot(y, np.log(p)) if self.classes else np.vdot(p - y, p - y)
            slope = -y / p if self.classes else 2 * (p - y)
            pull = np.column_stack([slope, -np.vecdot(slope, p)]) / totals[:, -1:]
            weights *= pull.astype(np.float32) @ self.sums.T
            first, second = np.hsplit(weights @ powers, 2)
            gradient += np.log(4) * (second - 2 * z[run] * first).sum(axis=0)
        if self.classes:
            return float(loss), gradient
        # A Gaussian likelihood with its variance profiled out.
        loss += 1e-6 * self.scored
        return self.scored / 2 * float(
            np.log(loss / self.scored)
        ), gradient * self.scored / 2 / loss

    def _score(self, spreads: FloatArray, *, leave_out: bool = True) -> tuple[float, float]:
        """RMSE or log loss, and the smoothing that gives it."""
        blocks = self._weight_blocks(self.rows / spreads, leave_out=leave_out)
        totals = np.vstack([weights @ self.sums for _, weights in blocks])
        p, y = totals[:, :-1] / totals[:, -1:], self.y[: self.scored]
        if not self.classes:
            return self.target_unit * float(np.sqrt(np.mean((p - y) ** 2))), 0.0
        prior = smoothed(self.y, 1)[0]
        losses = [-np.vdot(y, np.log((1 - share) * p + share * prior)) for share in SMOOTHINGS]
        share = 1 - (1 - SMOOTHINGS[np.argmin(losses)]) * (1 - self.least_smoothing)
        return float(min(losses)) / self.scored, float(share)

    def _weight_blocks(self, z: Floats, *, leave_out: bool) -> Iterator[tuple[slice, Floats]]:
        """The scored rows' weights on all rows, relative to the heaviest."""
        for run, block in distance_blocks(z[: self.scored], -lift_centres(z)):
            if leave_out and len(z) > 1:
                np.fill_diagonal(block[:, run], -np.inf)
            block -= block.max(axis=1, keepdims=True)
            block.clip(LEAST_EXPONENT, 0, out=block)
            yield run, np.exp2(block, out=block)
