from typing import Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.infra.messages.fields import Notice
from app.infra.web.schemas import Label, RequestBody, View, with_example
from app.predictors.inference.prediction import Interval
from app.predictors.inference.predictor import DEFAULT_COVERAGE
from app.services.registry.aliases import PRODUCTION
from app.services.registry.schemas import HeaderMapping, VersionReference

Format = Literal["csv", "xlsx", "json"]
Order = Literal["input", "risk"]


class BatchRequest(RequestBody):
    model_config = with_example({"dataset": "DATASET_ID", "explain": True})

    dataset: Label = Field(description="The id of the rows to score.")
    version: VersionReference = Field(PRODUCTION, description="As it stands when this is sent.")
    columns: HeaderMapping = Field({})
    coverage: float = Field(DEFAULT_COVERAGE, gt=0, lt=1, description="Of the intervals.")
    explain: bool = Field(False, description="Add each row's three largest reasons. Much slower.")
    accept_shift: bool = Field(
        False, description="Score the rows even if a column is unlike that of the training rows."
    )


class Reason(TypedDict):
    """What a column added to the value, or to the flagged class's probability."""

    column: str
    amount: float


class ScoredRow(TypedDict):
    """The user's own cells, with a prediction or the reason that there is none."""

    row: dict[str, Any]
    id: NotRequired[str]
    value: float | str | None
    interval: NotRequired[Interval | None]
    probabilities: NotRequired[dict[str, float]]
    warnings: NotRequired[list[Notice]]
    reasons: NotRequired[list[Reason]]
    error: NotRequired[str]


class BatchResult(View):
    model: str
    version: int
    total: int
    items: list[ScoredRow]
