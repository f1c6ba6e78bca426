"""A layer of Gaussian nodes, evaluated for many candidate layers at once.

Node j answers exp(-Σ_c (s_c (x_c - centre_jc))² / (2 width_j²)), with one scale s_c an input.
Expanding the square makes every node of every candidate a row of one product with [x², x, 1].
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.engine.arrays import FloatArray, Floats
from app.engine.estimators.distances import BLOCK_CELLS

# Smaller answers are raised to e to this power: subnormal numbers are slow to multiply.
LEAST_EXPONENT = -20.0
# The ridge penalty, for each row, on solved output weights. It also covers float32's rounding.
RIDGE = 2e-5


class Nodes(NamedTuple):
    """Candidate layers. The first axis counts candidates, and is 1 where they share a value."""

    centres: Floats  # (p, h, d)
    log_widths: Floats  # (p, h)
    log_scales: Floats  # (p, d)

    def precisions(self) -> Floats:
        """s² / (2 width²), as (p, h, d)."""
        return np.exp(2 * self.log_scales)[:, None] * (np.exp(-2 * self.log_widths) / 2)[..., None]

    def coefficients(self) -> Floats:
        """The exponents' coefficients on [x², x, 1], as (p, h, 2d + 1)."""
        precisions = self.precisions()
        pulls = precisions * self.centres
        constants = np.vecdot(pulls, self.centres)[..., None]
        return np.concatenate([-precisions, 2 * pulls, -constants], axis=2, dtype=np.float32)


class GaussianSurface:
    """The squared error of Gaussian layers on centred rows (n, d) with targets (n, k)."""

    def __init__(self, rows: FloatArray, y: FloatArray) -> None:
        self.count = len(rows)
        self._powers = np.vstack([rows.T**2, rows.T, np.ones(len(rows))], dtype=np.float32)
        self._targets = np.ascontiguousarray(y.T, np.float32)

    def errors(self, nodes: Nodes, weights: Floats) -> FloatArray:
        """Each candidate's summed squared error under its own weights (p, k, h + 1), bias last."""
        errors = np.empty(len(weights))
        for group, design in self._designs(nodes):
            misses = weights[group].astype(np.float32) @ design - self._targets
            errors[group] = np.vecdot(misses, misses).sum(axis=1)
        return errors

    def solved_errors(self, nodes: Nodes) -> FloatArray:
        """Each candidate's least value of squared error + penalty, over all output weights."""
        return np.concatenate([self._solve(design)[1] for _, design in self._designs(nodes)])

    def solve_and_differentiate(self, nodes: Nodes) -> tuple[Floats, Nodes]:
        """One layer's best output weights (1, k, h + 1), and the gradient of half its error.

        The weights are at a minimum, so the gradient may treat them as fixed.
        """
        _, design = next(self._designs(nodes))
        weights = self._solve(design)[0]
        back = np.dot(weights[0, :, :-1].T, weights[0] @ design[0] - self._targets)
        back *= design[0, :-1]
        sums = back @ self._powers.T
        d = nodes.centres.shape[2]
        squares, firsts, counts = sums[:, :d], sums[:, d:-1], sums[:, -1:]
        centres, precisions = nodes.centres, 2 * nodes.precisions()
        offsets = firsts - centres * counts
        spreads = precisions * (squares - centres * (firsts + offsets))
        return weights, Nodes(precisions * offsets, spreads.sum(axis=2), -spreads.sum(axis=1))

    def _designs(self, nodes: Nodes) -> Iterator[tuple[slice, Floats]]:
        """Groups of candidates, each with its nodes' answers and a row of ones: (g, h + 1, n)."""
        own = nodes.coefficients()
        # A node whose coefficients are all zero answers 1, which serves as the bias.
        coefficients = np.concatenate([own, np.zeros_like(own[:, :1])], axis=1)
        step = max(1, 2 * BLOCK_CELLS // (coefficients.shape[1] * self.count))
        for start in range(0, len(coefficients), step):
            group = slice(start, start + step)
            design = coefficients[group] @ self._powers
            design.clip(LEAST_EXPONENT, 0, out=design)
            yield group, np.exp(design, out=design)

    def _solve(self, design: Floats) -> tuple[Floats, FloatArray]:
        """Ridge weights (g, k, h + 1) and their penalised errors (g,)."""
        gram = (design @ design.mT).astype(np.float64)
        gram += RIDGE * self.count * np.eye(gram.shape[1])
        moments = design @ self._targets.T
        weights = np.linalg.solve(gram, moments)
        errors = np.vdot(self._targets, self._targets) - (weights * moments).sum(axis=(1, 2))
        return weights.mT.astype(np.float32), np.maximum(errors, 0)
