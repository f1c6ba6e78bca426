"""A backpropagation network with one hidden layer, from a Nguyen-Widrow start."""

import numpy as np
from pydantic import Field

from app.engine.classes import with_absent_classes
from app.engine.descent import DescentParams, descend
from app.engine.distances import Floats
from app.engine.estimator import Fit, FloatArray, Progress
from app.engine.network import Activation, ErrorSurface, Loss
from app.engine.sampling import step_curve
from app.engine.scaling import Scaling, ScalingMethod


class BpParams(DescentParams):
    hidden: int = Field(15, ge=1, le=256, description="Nodes in the hidden layer.")
    activation: Activation = "tanh"
    loss: Loss = Field(
        "likelihood", description="For classes: log loss, or the probabilities' squared error."
    )
    scaling: ScalingMethod = "auto"


class NetworkTraining:
    """A table scaled for a network, to be trained from any starting weights."""

    def __init__(self, X: FloatArray, y: FloatArray, params: BpParams) -> None:
        self._params = params
        self._inputs = Scaling.fit(X, params.scaling)
        self._target = Scaling.fit_target(y, params.scaling)
        self.surface = ErrorSurface(
            self._inputs.apply(X),
            self._target.apply(with_absent_classes(y)),
            hidden=params.hidden,
            activation=params.activation,
            loss=params.loss,
        )

    def finish(self, start: Floats, progress: Progress) -> Fit:
        descent = descend(self.surface, start, self._params, progress)
        return Fit(
            self.surface.export(descent.weights, self._inputs, self._target),
            tuned={"epochs": len(descent.losses) - 1, "training_loss": descent.losses[-1]},
            curves={"loss_by_epoch": step_curve(descent.losses)},
        )


def fit(
    X: FloatArray, y: FloatArray, params: BpParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    training = NetworkTraining(X, y, params)
    return training.finish(training.surface.nguyen_widrow(rng), progress)
