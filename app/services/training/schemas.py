from functools import reduce
from operator import or_
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from app.engine.ensemble import AUTO, params_model
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from app.infra.messages.wording import phrase
from app.infra.web.schemas import Label, ModelName, with_example
from app.predictors.forecasts.spec import ForecastSpec
from app.predictors.inputs.target import Task
from app.predictors.training.spec import TrainingSpec
from app.services.registry.schemas import Force, VersionReference

MAX_STACKED = 200

_EXAMPLE = {"model": "maths", "dataset": "DATASET_ID", "target": "final", "id_column": "student_id"}
_ALGORITHMS: list[JsonValue] = list(dict.fromkeys([AUTO, *ESTIMATORS, *FORECAST_PARAMS]))
# For OpenAPI only: which of these applies is known once the task and the recipe are.
_ANY_PARAMS = reduce(or_, [*map(params_model, [AUTO, *ESTIMATORS]), *FORECAST_PARAMS.values()])
_Stack = Annotated[list[Label], Field(min_length=1, max_length=MAX_STACKED)]


class TrainingRequest(TrainingSpec, ForecastSpec):
    """Only `model`, `dataset` and `target` are needed, and `like` or a recipe can supply those."""

    model_config = with_example(_EXAMPLE)

    model: ModelName
    dataset: Label | _Stack | None = Field(
        None, description="A dataset's id, or a list of them to stack terms or months."
    )
    like: VersionReference | None = Field(
        None, description="A version of this model, whose choices and datasets are the defaults."
    )
    target: str | None = Field(None, description="The column to predict.")  # type: ignore[assignment]
    task: Task | Literal["forecast"] | None = Field(  # type: ignore[assignment]
        None,
        description="By default from the target's type, where two distinct values are classes; "
        "or a forecast, if the fields given and the table are those of a series.",
    )
    time_column: str | None = Field(
        None,
        description="A forecast's periods. For other tasks a date or cohort, by which later rows "
        "are scored from earlier ones. By default it is found from the data.",
    )
    algorithm: str = Field(  # type: ignore[assignment]
        AUTO, description="`auto` combines the others.", json_schema_extra={"enum": _ALGORITHMS}
    )
    params: Annotated[
        dict[str, JsonValue], BeforeValidator(lambda v: v, json_schema_input_type=_ANY_PARAMS)
    ] = Field({}, description="The algorithm's own settings.")
    recipe: Label | None = Field(None, description="Start from one of `GET /v1/recipes`.")
    faithful: bool = Field(False, description="Use the paper's own `params`.")
    for_dataset: Label | None = Field(
        None, description="The rows to be predicted later: use only the columns filled there."
    )
    columns: dict[str, str] = Field({}, description="Renames the datasets' headers: old to new.")
    promote: bool = Field(False, description="Give the new version the alias `production`.")
    force: Force = False

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if self.dataset is None and self.like is None:
            raise ValueError(phrase("fault.no_dataset"))
        return self

    @property
    def dataset_ids(self) -> list[str]:
        return [self.dataset] if isinstance(self.dataset, str) else self.dataset or []
