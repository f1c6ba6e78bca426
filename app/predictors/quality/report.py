"""What a version shows about itself."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from app.infra.messages.fields import Notices, Sentence
from app.infra.messages.message import Message
from app.predictors.inputs.features import Feature
from app.predictors.inputs.target import Task
from app.predictors.training.spec import Validation


class ReportPart(BaseModel):
    """A NaN or an infinity is refused here, so that none is ever stored."""

    model_config = ConfigDict(allow_inf_nan=False)


class Bounds(ReportPart):
    """A 95% confidence interval."""

    low: float
    high: float


class Exclusion(ReportPart):
    column: str
    code: str = Field(description="Stable, for programs.")
    reason: Sentence

    @classmethod
    def of(cls, column: str, reason: Message) -> Self:
        return cls(column=column, code=reason.code, reason=reason)


class Performance(ReportPart):
    """How predictions fared on rows that the fit did not see."""

    metrics: dict[str, float | None]
    metric_intervals: dict[str, Bounds] = Field(description="95% confidence intervals.")
    baseline: dict[str, float | None] = Field(description="Of the training mean or class shares.")
    beats_baseline: bool
    p_value: float = Field(description="Of a one-sided paired test against the baseline's losses.")


class ThresholdRow(ReportPart):
    """What flagging the positive class from this probability up did on held-out rows."""

    threshold: float
    caught: int
    missed: int
    false_alarms: int
    recall: float | None
    precision: float | None


class Importance(ReportPart):
    column: str
    importance: float = Field(
        description="How much held-out RMSE or log loss rises when the column is shuffled."
    )
    leaned_on: bool = Field(description="A prediction without it is less certain, and says so.")


class Subgroup(ReportPart):
    column: str
    group: str | None = Field(description="Null for the rows where the column is blank.")
    suppressed: bool = Field(description="The group is too small for figures to be shown.")
    rows: int | None = None
    rows_withheld: int = Field(
        0, description="Left out of these figures, so that no suppressed group's can be worked out."
    )
    metrics: dict[str, float | None] = {}
    metric_intervals: dict[str, Bounds] = {}


class LeaderboardEntry(ReportPart):
    algorithm: str
    loss: float = Field(description="Held-out RMSE or log loss.")
    weight: float = Field(description="Its share in the blend; 0 if it was dropped.")


class RowCounts(ReportPart):
    trained: int
    held_out: int = Field(description="Rows that the metrics come from.")
    without_target: int
    dropped: int = Field(description="By the recipe's rules.")


class ModelReport(Performance):
    algorithm: str
    params: dict[str, JsonValue]
    tuned: dict[str, JsonValue] = Field(description="What the fit chose for itself.")
    task: Task
    target: str
    classes: list[str] | None
    positive_class: str | None = Field(description="The bad outcome. Null if nothing tells it.")
    positive_class_from: Literal["request", "pass_mark", "labels"] | None = Field(
        None, description="What settled it. Null too for a version that release 0.1.0 trained."
    )
    joined_classes: list[str] | None = Field(
        None, description="The table's labels that were joined into `positive_class`."
    )
    threshold: float | None
    pass_mark: float | None
    target_range: tuple[float, float] | None
    id_column: str | None
    time_column: str | None = Field(None, description="Orders the rows in time, if it matters.")
    known_columns: list[str] | None = Field(
        None, description="Those shown to be known when predicting. Null if that is assumed."
    )
    features: list[Feature]
    personal_values: dict[str, list[str]] = Field(
        description="By column, the levels that too few people share. A key that may not read the "
        "rows finds these lists empty, and the levels left out."
    )
    names_people: bool = Field(
        description="The classes are names or ids, so only keys that may read the rows can use it."
    )
    excluded: list[Exclusion]
    effort: str
    seed: int
    validation: Validation
    rows: RowCounts
    leaderboard: list[LeaderboardEntry]
    importance: list[Importance]
    thresholds: list[ThresholdRow]
    subgroups: list[Subgroup]
    notices: Notices


@dataclass(frozen=True)
class Trained:
    artifact: bytes
    report: ModelReport
    # Parquet: `row` (index in the table), `actual`, `predicted` and, for classes, one
    # `probability:CLASS` each.
    held_out: bytes
    # {name: {"x": [...], "y": [...]}}
    curves: dict[str, dict[str, list[float]]]
