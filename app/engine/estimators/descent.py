"""Training a network's weights: the two step rules, weight decay, and the loop over epochs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats
from app.engine.estimators.contract import Params, Progress
from app.engine.estimators.network import ErrorSurface
from app.infra.errors import InvalidInputError

# Epochs between two estimates of the decay, which are also the reports of progress.
ROUND = 20
# Before the first estimate, the scaled target's noise is taken to have this variance.
START_NOISE = 0.3
# An input's prior leans towards that of all inputs as if it had this many more weights.
POOLING = 0.2
# A gradient step that multiplies the cost by more than this was too long.
MOST_RISE = 1.04


@dataclass(frozen=True)
class Schedule:
    """How the estimated decay begins, which decides where among its stable points it settles."""

    first_decay: float  # as a multiple of the noise
    warm_up: int  # epochs before the first estimate


MODERATE = Schedule(1, 0)


def schedules(rows: int) -> tuple[Schedule, ...]:
    """From a start that suits noisy tables to one that lets every node find a use first."""
    return Schedule(1.5 * rows**0.5, 0), MODERATE, Schedule(1, 80)


class DescentParams(Params):
    optimizer: Literal["rprop", "gradient_descent"] = "rprop"
    learning_rate: float = Field(
        0.1, gt=0, le=100, description="For gradient descent; halved after a step that overshoots."
    )
    epochs: int = Field(500, ge=0, le=100_000, description="The most passes over the rows.")
    goal: float = Field(
        0,
        ge=0,
        le=1e9,
        description="Stop at this training loss: the mean squared error of the scaled target, or "
        "the mean log loss.",
    )
    weight_decay: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="Adds this times the squared weights to the summed squared error; 0 for none. "
        "By default each input's decay is estimated from the data during training.",
    )


class Rprop:
    """Resilient backpropagation: each weight has its own step, and only signs are used.

    A step grows by 1.2 while the gradient keeps its sign and halves when it changes. The constants
    are those of MATLAB's `trainrp`.
    """

    def __init__(self, weights: Floats, first_step: float = 0.07, largest_step: float = 50) -> None:
        self._steps = np.full_like(weights, first_step)
        self._signs = np.zeros_like(weights)
        self._largest_step = largest_step
        # Indexed by the product of two signs: 0, 1 or -1.
        self._growth = np.array([1, 1.2, 0.5], weights.dtype)

    def step(self, gradient: Floats) -> Floats:
        """What to subtract from the weights."""
        signs = np.sign(gradient)
        self._steps *= self._growth.take((signs * self._signs).astype(np.intp))
        np.minimum(self._steps, self._largest_step, out=self._steps)
        # A step that has shrunk to nothing could never recover.
        np.maximum(self._steps, 1e-6, out=self._steps)
        self._signs = signs
        return signs * self._steps


class GradientDescent:
    """Steps down the mean gradient. One that overshoots is taken again at half the rate.

    A rate that suits a logistic output is several times too high for a linear one.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._origin: tuple[Floats, float, Floats] | None = None

    def advance(self, weights: Floats, error: float, gradient: Floats, decay: Floats) -> Floats:
        """The next weights."""

        def cost(weights: Floats, error: float) -> float:
            return error + float(decay @ weights**2) / 2

        if self._origin is None or cost(weights, error) <= MOST_RISE * cost(*self._origin[:2]):
            self._origin = weights, error, gradient
        else:
            self._rate /= 2
        weights, _, gradient = self._origin
        # Dividing applies the decay without overshooting, however strong it is.
        return (weights - self._rate * gradient) / (1 + self._rate * decay)


class EvidenceDecay:
    """Weight decay estimated from the data, after MacKay's evidence framework.

    The weights that leave one input share a Gaussian prior, as do the output weights. A weight
    with curvature h and decay a is fixed by the rows to the degree g = h / (h + a). Each round sets
    a group's prior precision to Σg / Σw², so an input that only fits noise is decayed away.
    """

    def __init__(self, surface: ErrorSurface, first_decay: float) -> None:
        self._surface = surface
        self._noise = 1.0 if surface.classes else START_NOISE
        self.decay = fixed_decay(surface, first_decay * self._noise)

    def update(self, weights: Floats, error: float) -> None:
        surface = self._surface
        curvature = surface.curvature(weights)
        fixed = curvature / (curvature + self.decay + 1e-12)
        if not surface.classes:
            freedom = max(surface.count - float(fixed.sum()), surface.count / 4)
            self._noise = max(2 * error / freedom, 1e-6)
        first_fixed, second_fixed = surface.layers(fixed)
        first_squares, second_squares = surface.layers(weights**2)
        first_decay, second_decay = surface.layers(self.decay)
        counts, squares = first_fixed[:, :-1].sum(axis=0), first_squares[:, :-1].sum(axis=0)
        shared = (squares.sum() + 1e-2) / (counts.sum() + 1)
        first_decay[:, :-1] = self._noise * (counts + POOLING) / (squares + POOLING * shared)
        first_decay[:, -1] = self._noise
        second_decay[:, :-1] = (
            self._noise * (second_fixed[:, :-1].sum() + 1) / (second_squares[:, :-1].sum() + 1)
        )


def fixed_decay(surface: ErrorSurface, decay: float) -> Floats:
    """The same decay on every weight, and none on the biases."""
    decays = np.zeros(surface.size, surface.dtype)
    for layer in surface.layers(decays):
        layer[:, :-1] = decay
    return decays


@dataclass(frozen=True)
class Descent:
    weights: Floats
    losses: list[float]  # before the first epoch, then after each


def descend(
    surface: ErrorSurface,
    start: Floats,
    params: DescentParams,
    progress: Progress,
    schedule: Schedule = MODERATE,
) -> Descent:
    """Train on all rows at once until the goal or the epoch limit. Raises if it diverges."""
    weights = start.astype(surface.dtype)
    evidence = EvidenceDecay(surface, schedule.first_decay) if params.weight_decay is None else None
    decay = evidence.decay if evidence else fixed_decay(surface, params.weight_decay or 0)
    rprop = Rprop(weights) if params.optimizer == "rprop" else None
    plain = GradientDescent(params.learning_rate / surface.count)
    per_row = (2 / surface.outputs if surface.squared else 1) / surface.count
    losses: list[float] = []
    with np.errstate(over="ignore", invalid="ignore"):
        for epoch in range(params.epochs + 1):
            error, gradient = surface.error_and_gradient(weights)
            losses.append(error * per_row)
            if not error < np.inf:
                raise InvalidInputError("training_diverged.overflow", epoch=epoch)
            if losses[-1] <= params.goal or epoch == params.epochs:
                break
            if epoch % ROUND == ROUND - 1:
                progress(epoch / params.epochs)
                if evidence and epoch >= schedule.warm_up:
                    evidence.update(weights, error)
            if rprop:
                gradient += decay * weights
                weights -= rprop.step(gradient)
            else:
                weights = plain.advance(weights, error, gradient, decay)
    progress(1.0)
    return Descent(weights, losses)
