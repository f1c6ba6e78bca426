"""A backpropagation network with one hidden layer, from a Nguyen-Widrow start."""

import numpy as np
from pydantic import Field

from app.engine.classes import with_absent_classes
from app.engine.descent import BOLD, CAUTIOUS, MODERATE, DescentParams, Schedule, descend
from app.engine.distances import Floats
from app.engine.estimator import BoolArray, Fit, FloatArray, IntArray, Progress, no_progress
from app.engine.network import Activation, ErrorSurface, Loss
from app.engine.sampling import step_curve
from app.engine.scaling import Scaling, ScalingMethod

ALL_ROWS = slice(None)
# With few rows for its weights, a network's decay schedule is chosen by cross-validation.
FEW_ROWS = 1_500
FEW_ROWS_PER_WEIGHT = 3
MANY_ROWS_PER_WEIGHT = 5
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

    def surface(self, rows: IntArray | BoolArray | slice = ALL_ROWS) -> ErrorSurface:
        return ErrorSurface(
            self._inputs.apply(self._X[rows]),
            self._target.apply(self._y[rows]),
            hidden=self._params.hidden,
            activation=self._params.activation,
            loss=self._params.loss,
        )

    def finish(self, surface: ErrorSurface, start: Floats, progress: Progress) -> Fit:
        descent = descend(surface, start, self._params, progress, self._schedule(surface, start))
        return Fit(
            surface.export(descent.weights, self._inputs, self._target),
            tuned={"epochs": len(descent.losses) - 1, "training_loss": descent.losses[-1]},
            curves={"loss_by_epoch": step_curve(descent.losses)},
        )

    def _schedule(self, surface: ErrorSurface, start: Floats) -> Schedule:
        if surface.count >= MANY_ROWS_PER_WEIGHT * surface.size:
            return BOLD
        few_rows = TRIAL_FOLDS <= surface.count < min(FEW_ROWS, FEW_ROWS_PER_WEIGHT * surface.size)
        if few_rows and self._params.weight_decay is None:
            return self._best_schedule((CAUTIOUS, MODERATE, BOLD), start)
        return MODERATE

    def _best_schedule(self, schedules: tuple[Schedule, ...], start: Floats) -> Schedule:
        params = self._params.model_copy(update={"epochs": min(self._params.epochs, TRIAL_EPOCHS)})
        folds = self._rng.permutation(len(self._X)) % TRIAL_FOLDS
        errors = np.zeros(len(schedules))
        for fold in range(TRIAL_FOLDS):
            train, test = self.surface(folds != fold), self.surface(folds == fold)
            for index, schedule in enumerate(schedules):
                weights = descend(train, start, params, no_progress, schedule).weights
                errors[index] += test.error_and_gradient(weights)[0]
        return schedules[errors.argmin()]


def fit(
    X: FloatArray, y: FloatArray, params: BpParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    training = NetworkTraining(X, y, params, rng)
    surface = training.surface()
    return training.finish(surface, surface.nguyen_widrow(rng), progress)
