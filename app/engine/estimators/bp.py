"""A backpropagation network with one hidden layer, from a Nguyen-Widrow start."""

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray, Floats, IntArray
from app.engine.estimators.classes import with_absent_classes
from app.engine.estimators.contract import Fit, Progress, no_progress
from app.engine.estimators.descent import Descent, DescentParams, Schedule, descend, schedules
from app.engine.estimators.network import Activation, ErrorSurface, Loss
from app.engine.estimators.sampling import step_curve
from app.engine.estimators.scaling import Scaling, ScalingMethod

ALL_ROWS = slice(None)
# A fit to values needs no validation if it has this many rows for each weight and leaves less than
# this share of the variance unexplained: there is then little noise for it to have learned.
AMPLE_ROWS_PER_WEIGHT = 3
PRECISE_SHARE = 0.1
# Otherwise trials choose the decay's schedule: on every fold of a small table, or on one.
SMALL_TABLE_ROWS = 1_500
TRIAL_ROWS = 15_000
TRIAL_FOLDS = 3
TRIAL_EPOCHS = 300


class BpParams(DescentParams):
    hidden: int = Field(15, ge=1, le=256, description="Nodes in the hidden layer.")
    activation: Activation = "tanh"
    loss: Loss = Field(
        "likelihood", description="For classes: log loss, or the probabilities' squared error."
    )
    scaling: ScalingMethod = "auto"


class NetworkTraining:
    """A table scaled for a network, to be trained from any starting weights."""

    def __init__(
        self, X: FloatArray, y: FloatArray, params: BpParams, rng: np.random.Generator
    ) -> None:
        self._params = params
        self._rng = rng
        self._inputs = Scaling.fit(X, params.scaling)
        self._target = Scaling.fit_target(y, params.scaling)
        self._X, self._y = X, with_absent_classes(y)

    def surface(self, rows: IntArray | slice = ALL_ROWS) -> ErrorSurface:
        return ErrorSurface(
            self._inputs.apply(self._X[rows]),
            self._target.apply(self._y[rows]),
            hidden=self._params.hidden,
            activation=self._params.activation,
            loss=self._params.loss,
        )

    def finish(self, surface: ErrorSurface, start: Floats, progress: Progress) -> Fit:
        descent = self._descend(surface, start, progress)
        return Fit(
            surface.export(descent.weights, self._inputs, self._target),
            tuned={"epochs": len(descent.losses) - 1, "training_loss": descent.losses[-1]},
            curves={"loss_by_epoch": step_curve(descent.losses)},
        )

    def _descend(self, surface: ErrorSurface, start: Floats, progress: Progress) -> Descent:
        params = self._params
        if params.weight_decay is not None or params.epochs == 0 or surface.count < TRIAL_FOLDS:
            return descend(surface, start, params, progress)
        if not surface.classes and surface.count >= AMPLE_ROWS_PER_WEIGHT * surface.size:
            plain = descend(surface, start, params, lambda share: progress(share / 2))
            if plain.losses[-1] < PRECISE_SHARE * self._target.apply(self._y).var():
                return plain
        schedule = self._best_schedule(start)
        return descend(surface, start, params, lambda share: progress((1 + share) / 2), schedule)

    def _best_schedule(self, start: Floats) -> Schedule:
        params = self._params.model_copy(update={"epochs": min(self._params.epochs, TRIAL_EPOCHS)})
        rows = self._rng.permutation(len(self._X))[:TRIAL_ROWS]
        folds = np.arange(len(rows)) % TRIAL_FOLDS
        candidates = schedules(len(rows))
        errors = np.zeros(len(candidates))
        for fold in range(TRIAL_FOLDS if len(rows) < SMALL_TABLE_ROWS else 1):
            train, test = self.surface(rows[folds != fold]), self.surface(rows[folds == fold])
            for index, schedule in enumerate(candidates):
                weights = descend(train, start, params, no_progress, schedule).weights
                errors[index] += test.error_and_gradient(weights)[0]
        return candidates[errors.argmin()]


def fit(
    X: FloatArray, y: FloatArray, params: BpParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    training = NetworkTraining(X, y, params, rng)
    surface = training.surface()
    return training.finish(surface, surface.nguyen_widrow(rng), progress)
