"""The contract that every estimator keeps.

Inputs X are (n, d), float64, finite and unscaled. Targets y are (n, k): one column for
regression, or one-hot classes with k >= 2 (a class may have no row in a fold).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from app.engine.arrays import FloatArray
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message

# Takes the finished share of the work, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]


class Params(BaseModel):
    """An algorithm's settings. Every number has bounds, so that absurd ones are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, JsonValue], algorithm: str) -> Self:
        """A request's settings for the algorithm. Raises `invalid_params`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = [
                Message("fault.param", name=".".join(map(str, e["loc"][:1]))[:80], reason=e["msg"])
                for e in error.errors()[:5]
            ]
        id = "invalid_params.values" if cls.model_fields else "invalid_params.none"
        raise InvalidInputError(id, faults=faults, algorithm=algorithm, known=[*cls.model_fields])


class Estimator(Protocol):
    """A frozen dataclass whose fields are all numpy arrays, so that an artifact can hold it."""

    def predict(self, X: FloatArray) -> FloatArray:
        """Map rows (m, d) to values (m, 1) or class probabilities (m, k), with numpy alone."""
        ...


@dataclass(frozen=True)
class Fit:
    """What `fit(X, y, params, rng, progress)` gives."""

    estimator: Estimator
    # What the fit chose for itself, such as a spread or the epochs that it ran.
    tuned: Mapping[str, JsonValue] = field(default_factory=dict)
    # Named (x, y) series for plots, such as `loss_by_epoch`.
    curves: Mapping[str, tuple[FloatArray, FloatArray]] = field(default_factory=dict)


def no_progress(share: float) -> None:
    """For callers that don't watch."""
