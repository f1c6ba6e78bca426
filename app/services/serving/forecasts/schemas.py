from typing import Annotated

from pydantic import Field, StrictInt

from app.engine.forecast.params import MAX_HORIZON, MAX_POINTS
from app.infra.web.schemas import Label, RequestBody, View, with_example
from app.predictors.forecasts.answers import SeriesForecast
from app.predictors.forecasts.spec import MethodChoice
from app.services.serving.schemas import Coverage

Name = Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | Label
# Not strict, since a data frame often holds a year as 2023.0.
Period = Annotated[int, Field(gt=-(2**63), lt=2**63)] | Label

_EXAMPLE = {
    "series": [
        {
            "id": "enrolment",
            "values": [412, 431, 446, 470, 481],
            "periods": ["2020-2021", "2021-2022", "2022-2023", "2023-2024", "2024-2025"],
        }
    ],
    "horizon": 3,
}


class ForecastOptions(RequestBody):
    horizon: int = Field(ge=1, le=MAX_HORIZON, strict=True, description="Periods to forecast.")
    coverage: Coverage = 0.9


class SentSeries(RequestBody):
    id: Name | None = Field(None, description="Echoed in the answer.")
    values: list[float] = Field(
        min_length=1, fail_fast=True, description="Oldest first and evenly spaced, without gaps."
    )
    periods: list[Period] | None = Field(
        None,
        fail_fast=True,
        description="One for each value, in any order. The answer then labels the future ones.",
    )


class PastedText(RequestBody):
    model_config = with_example({"text": "2023;412\n2024;431,5"})

    text: str = Field(
        max_length=40 * MAX_POINTS, description="Values alone, or each with its period before it."
    )


class PastedSeries(View):
    values: list[float]
    periods: list[str] | None


class ForecastRequest(MethodChoice, ForecastOptions):
    model_config = with_example(_EXAMPLE)

    series: list[SentSeries] = Field(min_length=1, fail_fast=True)


class VersionForecastRequest(ForecastOptions):
    model_config = with_example({"horizon": 3, "coverage": 0.9})

    series: list[Name] | None = Field(
        None, min_length=1, fail_fast=True, description="The ids to forecast; by default all."
    )


class Forecasts(View):
    forecasts: list[SeriesForecast] = Field(description="In the order asked.")


class VersionForecasts(Forecasts):
    model: str = Field(examples=["enrolment"])
    version: int = Field(examples=[1])
