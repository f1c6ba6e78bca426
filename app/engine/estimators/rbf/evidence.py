"""Shapes the network by marginal likelihood, reading it as a Gaussian process.

Targets Y (n, k) have covariance

    K = amplitude units(|z - z'|²) + F diag(variances) Fᵀ + noise I

where z is a row's place in the units' space and F holds its additive terms. With f free outputs,

    loss = tr(Yᵀ K⁻¹ Y) / 2 + f log|K| / 2 + |u|² / 2,    d loss / dK = (f K⁻¹ - K⁻¹ Y Yᵀ K⁻¹) / 2

The settings u count standard deviations from their prior means. The priors tie the columns
together, which keeps a small table from tuning itself into its own noise. Rows are taken in
independent blocks, so the cost grows with their number and not with its cube.
"""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.rbf.network import slope_factor, squared_distances, units
from app.engine.estimators.rbf.ramps import Ramps

BLOCK_ROWS = 350
LEAST_NOISE = 1e-6
# One-hot targets are not Gaussian: left free, their noise vanishes wherever one class prevails.
LEAST_CLASS_NOISE = 0.25
# Gaussian units extrapolate more wildly, so they must be this much likelier (in log units).
GAUSSIAN_MARGIN = 2.0
MOST_MIXED_COLUMNS = 32
# No setting strays further than this many standard deviations.
REACH = 6.0

# Prior standard deviations. All but MIXING_SPREAD are of logarithms.
AMPLITUDE_SPREAD = 1.5
NOISE_SPREAD = 2.5
SHARED_WIDTH_SPREAD = 1.0
WIDTH_SPREAD = 0.4
SHARED_WARP_SPREAD = 0.3
WARP_SPREAD = 0.15
MIXING_SPREAD = 0.4
SHARED_VARIANCE_SPREAD = 1.5
VARIANCE_SPREAD = 1.5
# 0 would start from each column's own scale, and 1 from its ranks.
RANK_LIKENESS = 0.1


@dataclass(frozen=True)
class Shape:
    amplitude: float
    noise: float
    stretch: FloatArray  # (p, d) how far each ramp reaches along its column's axis
    mixing: FloatArray  # (d, d) near the identity; lets units lie across the axes
    variances: FloatArray  # (d + p,) of each column's slope, then of each ramp's weight
    gaussian: bool

    @property
    def embedding(self) -> FloatArray:
        return self.stretch @ self.mixing


class Evidence:
    """The loss above, for scaled columns (n, d), their ramps and targets y (n, k), all varying.

    Only the first `rows` rows count towards it.
    """

    def __init__(
        self, scaled: FloatArray, ramps: Ramps, heights: FloatArray, y: FloatArray, rows: int
    ) -> None:
        n, d = min(len(y), rows), scaled.shape[1]
        self._column = ramps.column
        self._axes = np.eye(d)[ramps.column]
        self._heights = heights - heights.mean(axis=0)
        self._terms = np.hstack([scaled[:n], self._heights[:n]])
        self._freedom = max(y.shape[1] - 1, 1)
        self._targets = (y - y.mean(axis=0)) / np.sqrt(y.var(axis=0).sum() / self._freedom)
        self._least_noise = LEAST_NOISE if y.shape[1] == 1 else LEAST_CLASS_NOISE
        self._blocks = np.array_split(np.arange(n), -(-n // BLOCK_ROWS))

        self._width_base, self._width_design = self._width_prior(scaled, ramps)
        self._variance_base, self._variance_design = self._variance_prior()
        self._mixed = d if d <= MOST_MIXED_COLUMNS else 0
        sizes = [2, self._width_design.shape[1], self._variance_design.shape[1], self._mixed**2]
        self._cuts = np.cumsum(sizes[:-1])
        self.size = sum(sizes)

    def _width_prior(self, scaled: FloatArray, ramps: Ramps) -> tuple[FloatArray, FloatArray]:
        """Ramps reach base exp(design @ u): each column has a width and two ways to bend."""
        axes = self._axes
        counts = axes.sum(axis=0)

        def within_column(values: FloatArray) -> FloatArray:
            return np.asarray(values - axes @ (values @ axes / counts))[:, None]

        # One bend evens out crowded and sparse ranges; the other is like taking a logarithm.
        sparseness = within_column(np.log(ramps.length))
        position = within_column(np.arange(len(axes), dtype=np.float64)) * 3.5 / counts
        design = np.column_stack(
            [
                np.full(len(axes), SHARED_WIDTH_SPREAD),
                SHARED_WARP_SPREAD * sparseness,
                WIDTH_SPREAD * axes,
                WARP_SPREAD * sparseness * axes,
                WARP_SPREAD * position * axes,
            ]
        )
        base = np.exp((1 - RANK_LIKENESS) * sparseness[:, 0])
        base *= axes @ (scaled.std(axis=0) / ((self._heights * base) @ axes).std(axis=0))
        return base / np.sqrt(len(counts)), design

    def _variance_prior(self) -> tuple[FloatArray, FloatArray]:
        """Terms have variance base exp(design @ u): a column's slope and curve each have one."""
        counts = self._axes.sum(axis=0)
        d = len(counts)
        owner = np.eye(2 * d)[np.r_[np.arange(d), d + self._column]]
        kind = owner.reshape(-1, 2, d).sum(axis=2)
        # A two-valued column's only ramp would repeat its slope.
        base = np.r_[np.full(d, 0.2), (0.4 * (counts > 1) / counts)[self._column]] / d
        return base, np.hstack([SHARED_VARIANCE_SPREAD * kind, VARIANCE_SPREAD * owner])

    def shape(self, u: FloatArray, gaussian: bool) -> Shape:
        sizes, widths, variances, mixed = np.split(u.clip(-REACH, REACH), self._cuts)
        mixing = np.eye(self._axes.shape[1])
        if self._mixed:
            mixing += MIXING_SPREAD / np.sqrt(self._mixed) * mixed.reshape(mixing.shape)
        reach = self._width_base * np.exp(self._width_design @ widths)
        return Shape(
            amplitude=0.5 * np.exp(AMPLITUDE_SPREAD * sizes[0]),
            noise=0.2 * np.exp(NOISE_SPREAD * sizes[1]) + self._least_noise,
            stretch=self._axes * reach[:, None],
            mixing=mixing,
            variances=self._variance_base * np.exp(self._variance_design @ variances),
            gaussian=gaussian,
        )

    def loss_and_gradient(self, u: FloatArray, gaussian: bool) -> tuple[float, FloatArray]:
        shape = self.shape(u, gaussian)
        try:
            parts = [self._block(rows, shape) for rows in self._blocks]
        except np.linalg.LinAlgError:
            return np.inf, u
        loss, sizes, reaches, variances, mixing = (sum(each) for each in zip(*parts, strict=True))
        gradient = np.concatenate(
            [
                np.multiply(sizes, [AMPLITUDE_SPREAD, NOISE_SPREAD]),
                np.dot(reaches, self._width_design),
                np.dot(variances, self._variance_design),
                np.ravel(mixing) * MIXING_SPREAD / np.sqrt(self._mixed) if self._mixed else [],
            ]
        )
        return float(loss + u @ u / 2), gradient * (np.abs(u) < REACH) + u

    def _block(
        self, rows: IntArray, shape: Shape
    ) -> tuple[float, FloatArray, FloatArray, FloatArray, FloatArray]:
        """One block's loss, and its gradients by the logarithms of amplitude and noise, reaches and
        variances, and by the mixing."""
        from scipy.linalg import lapack

        heights, targets = self._heights[rows], self._targets[rows]
        stretched = heights @ shape.stretch
        places = stretched @ shape.mixing
        terms = self._terms[rows] * np.sqrt(shape.variances)
        outputs, slopes = units(squared_distances(places, places), shape.gaussian)
        covariance = terms @ terms.T
        covariance += shape.amplitude * outputs
        covariance.flat[:: len(rows) + 1] += shape.noise

        root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        loss = self._freedom * np.log(root.diagonal()).sum()
        inverse_root = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        pull = inverse_root.T @ inverse_root
        solved = pull @ targets
        loss += np.vdot(solved, targets) / 2
        # From here, `pull` is twice d loss / dK.
        pull *= self._freedom
        pull -= np.dot(solved, solved.T)

        by_amplitude = shape.amplitude * np.vdot(pull, outputs) / 2
        by_noise = (shape.noise - self._least_noise) * pull.trace() / 2
        by_variances = ((pull @ terms) * terms).sum(axis=0) / 2
        pull *= slopes
        by_places = pull @ places - pull.sum(axis=1)[:, None] * places
        by_places *= 2 * shape.amplitude * slope_factor(shape.gaussian)
        by_reaches = ((heights.T @ (by_places @ shape.mixing.T)) * shape.stretch).sum(axis=1)
        by_sizes = np.array([by_amplitude, by_noise])
        return loss, by_sizes, by_reaches, by_variances, stretched.T @ by_places

    def best_shape(self, steps: int, try_gaussian: bool) -> Shape:
        """Search with Matérn units, then see whether Gaussian ones do better from there."""
        rough_loss, rough = self._search(np.zeros(self.size), steps, gaussian=False)
        if try_gaussian:
            smooth_loss, smooth = self._search(rough, steps // 3, gaussian=True)
            if smooth_loss < rough_loss - GAUSSIAN_MARGIN:
                return self.shape(self._search(smooth, 2 * steps, gaussian=True)[1], True)
        return self.shape(rough, False)

    def _search(self, start: FloatArray, steps: int, gaussian: bool) -> tuple[float, FloatArray]:
        from scipy.optimize import minimize

        # Every row bears on the noise and the shared width, so they take shorter steps.
        unit = np.ones(self.size)
        unit[1:3] = 0.15, 0.3

        def objective(step: FloatArray) -> tuple[float, FloatArray]:
            loss, gradient = self.loss_and_gradient(start + unit * step, gaussian)
            return loss, unit * gradient

        options = {"maxfun": steps, "ftol": 1e-4}
        found = minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=options)
        return float(found.fun), start + unit * found.x
