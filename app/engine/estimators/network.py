"""The multilayer network: its weights as one flat vector, its error and the error's gradient.

Arrays hold one training row in each column, so that sums over rows run along memory.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from app.engine.arrays import FloatArray, Floats
from app.engine.estimators.classes import LEAST_LOGIT, answers, softmax
from app.engine.estimators.distances import BLOCK_CELLS
from app.engine.estimators.scaling import Scaling

Activation: TypeAlias = Literal["tanh", "logistic"]
Loss: TypeAlias = Literal["likelihood", "squared"]


@dataclass(frozen=True)
class Network:
    """A trained network on raw inputs: the scalings are folded into its two layers."""

    hidden_weights: FloatArray  # (d, h)
    hidden_bias: FloatArray  # (h,)
    output_weights: FloatArray  # (h, k)
    output_bias: FloatArray  # (k,)

    def predict(self, X: FloatArray) -> FloatArray:
        # A row for each unit, as numpy is quickest along a long last axis.
        hidden = self.hidden_weights.T @ X.T
        hidden += self.hidden_bias[:, None]
        return answers(np.tanh(hidden, out=hidden).T @ self.output_weights + self.output_bias)


class ErrorSurface:
    """A network's error on scaled rows (n, d) with targets (n, k), as a function of its weights.

    A value has one linear output, two classes have one logistic output, and more have a softmax.
    The error is half the summed squares or, for classes under `likelihood`, the summed log loss.
    """

    def __init__(
        self,
        rows: FloatArray,
        y: FloatArray,
        *,
        hidden: int,
        activation: Activation = "tanh",
        loss: Loss = "likelihood",
        dtype: type[np.float32 | np.float64] = np.float32,
    ) -> None:
        self.count, self.inputs = rows.shape
        self.hidden = hidden
        self.activation = activation
        self.classes = y.shape[1] > 1
        self.squared = loss == "squared" or not self.classes
        targets = y[:, 1:] if y.shape[1] == 2 else y
        self.outputs = targets.shape[1]
        self.size = hidden * (self.inputs + 1) + self.outputs * (hidden + 1)
        self.dtype: np.dtype[np.floating[Any]] = np.dtype(dtype)
        step = max(256, BLOCK_CELLS // hidden)
        self._blocks: list[tuple[Floats, Floats]] = [
            (
                _with_ones(rows[start : start + step].T, dtype),
                np.ascontiguousarray(targets[start : start + step].T, dtype),
            )
            for start in range(0, self.count, step)
        ]

    def layers(self, weights: Floats) -> tuple[Floats, Floats]:
        """Views (..., h, d + 1) and (..., outputs, h + 1) of weights (..., size); biases last."""
        split, batch = self.hidden * (self.inputs + 1), weights.shape[:-1]
        return (
            weights[..., :split].reshape(*batch, self.hidden, -1),
            weights[..., split:].reshape(*batch, self.outputs, -1),
        )

    def nguyen_widrow(self, rng: np.random.Generator) -> Floats:
        """Starting weights that spread the hidden nodes' active regions over [-1, 1]."""
        weights = np.zeros(self.size, self.dtype)
        first, second = self.layers(weights)
        active_range = 2 if self.activation == "tanh" else 4
        length = active_range * 0.7 * self.hidden ** (1 / max(self.inputs, 1))
        directions = rng.uniform(-1, 1, (self.hidden, self.inputs))
        first[:, :-1] = length * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        if self.hidden > 1:
            first[:, -1] = length * np.linspace(-1, 1, self.hidden) * np.sign(first[:, 0])
        second[:] = rng.uniform(-1, 1, second.shape) / self.hidden
        return weights

    def error_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Backpropagation."""
        first, second = self.layers(weights)
        gradient = np.zeros(self.size, self.dtype)
        first_gradient, second_gradient = self.layers(gradient)
        error = 0.0
        for inputs, targets in self._blocks:
            hidden = self._activate(first @ inputs)
            outputs = self._respond(second, hidden)
            delta: Floats = outputs - targets
            if self.squared:
                error += float(np.vdot(delta, delta)) / 2
                if self.classes:
                    common = delta * outputs if self.outputs == 1 else (delta * outputs).sum(axis=0)
                    delta = outputs * (delta - common)
            else:
                error += self._log_loss(outputs, targets)
            second_gradient[:, :-1] += delta @ hidden.T
            second_gradient[:, -1] += delta.sum(axis=1)
            back = self._slopes(hidden)
            if self.outputs == 1:
                # The product of a column and a row is cheaper applied to each side in turn.
                back *= delta
                first_gradient += second[:, :-1].T * (back @ inputs.T)
            else:
                back *= second[:, :-1].T @ delta
                first_gradient += back @ inputs.T
        return error, gradient

    def curvature(self, weights: Floats) -> Floats:
        """The diagonal of the error's Gauss-Newton Hessian: how firmly the rows fix each weight."""
        first, second = self.layers(weights)
        diagonal = np.zeros(self.size, self.dtype)
        first_diagonal, second_diagonal = self.layers(diagonal)
        outgoing = second[:, :-1].T
        for inputs, targets in self._blocks:
            hidden = self._activate(first @ inputs)
            if self.classes:
                p = self._respond(second, hidden)
                at_outputs = p * (1 - p)
                at_hidden = np.maximum(outgoing**2 @ p - (outgoing @ p) ** 2, 0)
            else:
                at_outputs, at_hidden = np.ones_like(targets), outgoing**2
            second_diagonal[:, :-1] += at_outputs @ (hidden**2).T
            second_diagonal[:, -1] += at_outputs.sum(axis=1)
            first_diagonal += (at_hidden * self._slopes(hidden) ** 2) @ (inputs**2).T
        return diagonal

    def squared_errors(self, population: Floats) -> FloatArray:
        """The summed squared error of each network in `population` (p, size)."""
        first, second = self.layers(population.astype(self.dtype, copy=False))
        errors = np.zeros(len(population))
        for inputs, targets in self._blocks:
            step = max(1, 2 * BLOCK_CELLS // (self.hidden * inputs.shape[1]))
            for start in range(0, len(population), step):
                group = slice(start, start + step)
                hidden = self._activate(first[group] @ inputs)
                misses = self._respond(second[group], hidden) - targets
                errors[group] += np.vecdot(misses, misses).sum(axis=1)
        return errors

    def export(self, weights: Floats, inputs: Scaling, target: Scaling) -> Network:
        first, second = (layer.T.astype(np.float64) for layer in self.layers(weights))
        output_weights, output_bias = second[:-1], second[-1]
        if self.activation == "logistic":
            # logistic(a) = (1 + tanh(a / 2)) / 2
            first, output_weights = first / 2, output_weights / 2
            output_bias = output_bias + output_weights.sum(axis=0)
        if self.classes and self.outputs == 1:
            # A logistic output is a softmax whose first logit is 0.
            output_weights, output_bias = output_weights * [0, 1], output_bias * [0, 1]
        return Network(
            *inputs.before(first[:-1], first[-1]), *target.after(output_weights, output_bias)
        )

    def _activate(self, sums: Floats) -> Floats:
        """Overwrites `sums`."""
        if self.activation == "tanh":
            np.tanh(sums, out=sums)
            return sums
        values: Floats = (1 + np.tanh(sums / 2)) / 2
        return values

    def _slopes(self, hidden: Floats) -> Floats:
        """The activation's derivative, from its values. Overwrites `hidden`."""
        if self.activation == "tanh":
            np.square(hidden, out=hidden)
            np.subtract(1, hidden, out=hidden)
            return hidden
        return hidden * (1 - hidden)

    def _respond(self, second: Floats, hidden: Floats) -> Floats:
        sums = second[..., :-1] @ hidden
        sums += second[..., -1:]
        if not self.classes:
            return sums
        if self.outputs == 1:
            against: Floats = np.exp(-sums.clip(LEAST_LOGIT, -LEAST_LOGIT))
            return 1 / (1 + against)
        return softmax(sums, axis=-2)

    def _log_loss(self, p: Floats, targets: Floats) -> float:
        loss = -float(np.vdot(targets, np.log(p)))
        if self.outputs == 1:
            loss -= float(np.vdot(1 - targets, np.log(np.maximum(1 - p, 1e-13))))
        return loss


def _with_ones(columns: FloatArray, dtype: type[np.float32 | np.float64]) -> Floats:
    inputs = np.ones((len(columns) + 1, columns.shape[1]), dtype)
    inputs[:-1] = columns
    return inputs
