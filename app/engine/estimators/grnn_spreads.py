"""Choosing a GRNN's spreads by leave-one-out error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, Floats
from app.engine.estimators.contract import Progress
from app.engine.estimators.distances import distance_blocks, lift_centres
from app.engine.estimators.sampling import sample_rows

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
# Averaging pulls values towards their mean, which a stretch of up to this much undoes.
MOST_STRETCH = 1.5
# Probabilities may instead be pulled towards the class prior.
CLASS_STRETCHES = (1, 0.997, 0.99, 0.98, 0.96, 0.92, 0.85, 0.7, 0.5)


@dataclass(frozen=True)
class SpreadChoice:
    shared_spread: float  # the best single spread
    spreads: FloatArray  # (d,)
    stretch: float
    curve: tuple[FloatArray, FloatArray]  # RMSE or log loss against a single spread


def stretched(y: FloatArray, stretch: float) -> FloatArray:
    """Scale targets (n, k) about their mean, or about a class prior in which no class is 0."""
    k = y.shape[1]
    centre: FloatArray = y.mean(axis=0) if k == 1 else (y.sum(axis=0) + 0.5) / (len(y) + k / 2)
    return centre + stretch * (y - centre)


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
        # The prior always counts as one row, so that no probability is 0.
        self.first_stretch = len(sample) / (len(sample) + 1) if self.classes else 1.0
        targets = stretched(self.y, self.first_stretch)
        self.sums = np.column_stack([targets, np.ones(len(sample))]).astype(np.float32)

    def among(self, spreads: FloatArray, *, leave_out: bool = True) -> SpreadChoice:
        """Take the single spread with the least error."""
        d = self.rows.shape[1]
        scores = [self._score(np.full(d, spread), leave_out=leave_out) for spread in spreads]
        errors, stretches = np.array(scores).T
        best = errors.argmin()
        spread = float(spreads[best])
        return SpreadChoice(spread, np.full(d, spread), float(stretches[best]), (spreads, errors))

    def per_input(self, progress: Progress) -> SpreadChoice:
        """From the best single spread, move each input's, and a value's stretch, by L-BFGS."""
        from scipy.optimize import minimize

        deviations = self.rows.std(axis=0)
        radius = float(np.linalg.norm(deviations)) or 1.0
        shared = self.among(radius * np.geomspace(0.04, 2, 9))
        if not deviations.any():
            return shared
        unit = 4 / self.scored
        finished = iter(np.linspace(0.2, 1, ITERATIONS + 1))

        def objective(logs: FloatArray) -> tuple[float, FloatArray]:
            loss, gradient = self.loss_and_gradient(logs)
            costs = SHARPNESS_COST * deviations * np.exp(-logs[:-1])
            # The first step is as long as the gradient, so keep that of a modest size.
            return (loss + costs.sum()) * unit, (gradient - np.append(costs, 0)) * unit

        spread_bounds = [(np.log(radius) - 5.5, np.log(radius) + 5)] * len(deviations)
        found = minimize(
            objective,
            np.log(np.append(shared.spreads, 1)),
            jac=True,
            method="L-BFGS-B",
            bounds=[*spread_bounds, (0, np.log(MOST_STRETCH))],
            callback=lambda _: progress(float(next(finished))),
            options={"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS, "ftol": 1e-4},
        )
        spreads, stretch = np.exp(found.x[:-1]), float(np.exp(found.x[-1]))
        if self.classes:
            stretch = self._score(spreads)[1]
        return SpreadChoice(shared.shared_spread, spreads, stretch, shared.curve)

    def loss_and_gradient(self, logs: FloatArray) -> tuple[float, FloatArray]:
        """The left-out rows' negative log likelihood, and its slope along each of `logs`.

        These are the logs of the d spreads, then of the stretch, which classes ignore.
        With normalised weights w, predictions p and g_i = ∂loss/∂p_i:
            G_ij = w_ij g_i·(y_j - p_i),   ∂loss/∂log spread_c = ln 4 Σ_ij G_ij (z_ic - z_jc)²
        G's rows sum to zero, so the square reduces to z_jc² - 2 z_ic z_jc.
        """
        z = (self.rows / np.exp(logs[:-1])).astype(np.float32)
        stretch = np.exp(logs[-1])
        powers = np.hstack([z, z * z])
        loss, gradient = 0.0, np.zeros(len(logs))
        for run, weights in self._weight_blocks(z, leave_out=True):
            totals = weights @ self.sums
            p = totals[:, :-1] / totals[:, -1:]
            y = self.y[run]
            if self.classes:
                loss -= np.vdot(y, np.log(p))
                slope = -y / p
            else:
                misses = stretch * p - y
                loss += np.vdot(misses, misses)
                slope = 2 * stretch * misses
                gradient[-1] += np.vdot(slope, p)
            pull = np.column_stack([slope, -np.vecdot(slope, p)]) / totals[:, -1:]
            weights *= pull.astype(np.float32) @ self.sums.T
            first, second = np.hsplit(weights @ powers, 2)
            gradient[:-1] += np.log(4) * (second - 2 * z[run] * first).sum(axis=0)
        if self.classes:
            return float(loss), gradient
        # A Gaussian likelihood with its variance profiled out.
        loss += 1e-6 * self.scored
        profiled = self.scored / 2 * float(np.log(loss / self.scored))
        return profiled, gradient * self.scored / 2 / loss

    def _score(self, spreads: FloatArray, *, leave_out: bool = True) -> tuple[float, float]:
        """RMSE or log loss, and the stretch that gives it."""
        blocks = self._weight_blocks(self.rows / spreads, leave_out=leave_out)
        totals = np.vstack([weights @ self.sums for _, weights in blocks])
        p, y = totals[:, :-1] / totals[:, -1:], self.y[: self.scored]
        if not self.classes:
            return self.target_unit * float(np.sqrt(np.mean((p - y) ** 2))), 1.0
        prior = stretched(self.y, 0)[0]
        losses = [-np.vdot(y, np.log(prior + s * (p - prior))) for s in CLASS_STRETCHES]
        stretch = self.first_stretch * CLASS_STRETCHES[np.argmin(losses)]
        return float(min(losses)) / self.scored, stretch

    def _weight_blocks(self, z: Floats, *, leave_out: bool) -> Iterator[tuple[slice, Floats]]:
        """The scored rows' weights on all rows, relative to the heaviest."""
        for run, block in distance_blocks(z[: self.scored], -lift_centres(z)):
            if leave_out and len(z) > 1:
                np.fill_diagonal(block[:, run], -np.inf)
            block -= block.max(axis=1, keepdims=True)
            block.clip(LEAST_EXPONENT, 0, out=block)
            yield run, np.exp2(block, out=block)
