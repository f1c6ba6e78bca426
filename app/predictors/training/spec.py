"""What a user asks of a regression or classification model."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from app.infra.messages.wording import phrase
from app.predictors.inputs.target import Task
from app.tables.cells import LARGEST_NUMBER

MAX_FOLDS = 20
MAX_SUBGROUPS = 20

Score = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
ClassLabel = str | bool | int | float


class Validation(BaseModel):
    """Which rows are held out to score the model. Give at most one of the three ways."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    folds: int | None = Field(
        None, ge=2, le=MAX_FOLDS, description="Score every row once, in this many folds."
    )
    last_rows: int | None = Field(
        None, ge=1, description="Score this many final rows, learning from those before them."
    )
    by_cohort: str | None = Field(
        None, description="A column such as the year: score each cohort from the earlier ones."
    )
    keep_together: str | None = Field(
        None, description="Rows that share this column's value are never both learned and scored."
    )

    @property
    def is_chosen(self) -> bool:
        return (self.folds, self.last_rows, self.by_cohort) != (None, None, None)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.folds, self.last_rows, self.by_cohort)) > 1:
            raise ValueError(phrase("fault.one_validation"))
        return self


class TrainingSpec(BaseModel):
    """The fields of a training request that shape the model."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    target: str = Field(description="The column to predict.")
    task: Task | None = Field(
        None, description="By default from the target's type; two distinct values are classes."
    )
    algorithm: str = Field("auto", description="`auto` blends the others by held-out error.")
    params: dict[str, JsonValue] = Field({}, description="The algorithm's own settings.")
    features: list[str] | None = Field(
        None,
        min_length=1,
        description="By default every number and category column that is safe to use. "
        "A column named here is used even if it gives the target away.",
    )
    include: list[str] = Field(
        [], description="Columns to use although screening would leave them out."
    )
    known_columns: list[str] | None = Field(
        None,
        description="The columns that are known when predicting, if there is no `for_dataset` to "
        "show it. The others are left out.",
    )
    exclude: list[str] = Field([], description="Columns to leave out.")
    id_column: str | None = Field(
        None, description="Echoed with each prediction. One id's rows stay in one fold."
    )
    time_column: str | None = Field(
        None, description="A date or cohort: later rows are scored from earlier ones."
    )
    names_people: bool | None = Field(
        None,
        description="Whether the classes, or a forecast's series, are people. Only keys that may "
        "read the rows then get their names. By default it is judged from the data.",
    )
    subgroups: list[str] = Field(
        [],
        max_length=MAX_SUBGROUPS,
        description="Columns for the subgroup report, beside protected traits. None is a feature.",
    )
    pass_mark: Score | None = Field(
        None, description="Turns a numeric target into `pass` (at or above) and `fail`."
    )
    target_range: tuple[Score, Score] | None = Field(
        None, description="The lowest and highest score; values and intervals stay within them."
    )
    positive_class: ClassLabel | Annotated[list[ClassLabel], Field(min_length=1)] | None = Field(
        None,
        description="The class to flag, or a list of classes to join against the rest. By default "
        "the bad outcome, if the labels and the header tell it.",
    )
    threshold: float | None = Field(
        None, gt=0, lt=1, description="The probability from which the flagged class is the answer."
    )
    effort: Literal["fast", "normal", "thorough"] = Field(
        "normal", description="How hard `auto` works."
    )
    validation: Validation = Field(
        Validation(),
        description="By default five folds, or up to 15 for a number in a small table.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model.")
