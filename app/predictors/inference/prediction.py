"""The shape of one prediction. Plain dictionaries, so that nothing is built twice to send one."""

from typing import NotRequired

# Pydantic, which puts these in the OpenAPI document, needs this TypedDict before Python 3.12.
from typing_extensions import TypedDict

from app.infra.messages.fields import Notice


class Interval(TypedDict):
    """Holds the true value for about the share `coverage` of rows like those trained on."""

    low: float
    high: float


# `base` plus the contributions is the value served, or the probability of `class`.
Explanation = TypedDict(
    "Explanation", {"base": float, "contributions": dict[str, float], "class": NotRequired[str]}
)


class Prediction(TypedDict):
    """A number with its interval, or a class with the probability of each class."""

    id: NotRequired[str]
    value: float | str
    interval: NotRequired[Interval | None]
    probabilities: NotRequired[dict[str, float]]
    warnings: NotRequired[list[Notice]]
    explanation: NotRequired[Explanation]
