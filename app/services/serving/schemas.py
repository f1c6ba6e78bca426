from typing import Annotated, Any

from pydantic import Field

from app.infra.web.schemas import RequestBody, Row, View, with_example
from app.predictors.inference.prediction import Prediction
from app.predictors.inference.predictor import DEFAULT_COVERAGE

Coverage = Annotated[
    float,
    Field(gt=0, lt=1, description="The share of true values that should fall in their intervals."),
]

EXAMPLE_ROW: dict[str, Any] = {
    "student_id": "0501",
    "track": "arts",
    "tutoring": "no",
    "absences": 2,
    "homework": 80,
    "midterm": 71,
}


class PredictionOptions(RequestBody):
    coverage: Coverage = DEFAULT_COVERAGE
    explain: bool = Field(False, description="Add what each column contributed.")


class PredictionRequest(PredictionOptions):
    model_config = with_example({"rows": [EXAMPLE_ROW], "coverage": 0.9, "explain": True})

    rows: list[Row] = Field(
        min_length=1,
        fail_fast=True,
        description="Each needs every feature; `null` is a missing value. Other keys are ignored.",
    )


class Predictions(View):
    model: str = Field(examples=["maths"])
    version: int = Field(examples=[1])
    predictions: list[Prediction] = Field(description="In the order of the rows.")
