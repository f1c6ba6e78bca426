from typing import Annotated, Any

from pydantic import ConfigDict, Field, StrictInt

from app.engine.forecast.params import MAX_HORIZON, MAX_POINTS
from app.infra.web.schemas import Label, RequestBody, View
from app.predictors.forecasts.answers import SeriesForecast
from app.predictors.forecasts.spec import MethodChoice

Name = Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | Label
# Not strict, since a data frame often holds a year as 2023.0.
Period = Annotated[int, Field(gt=-(2**63), lt=2**63)] | Label

_EXAMPLE: dict[str, Any] = {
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
    coverage: float = Field(
        0.9, gt=0, lt=1, description="The share of true values that should fall in their intervals."
    )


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
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "2023;412\n2024;431,5"}]})

    text: str = Field(
        max_length=40 * MAX_POINTS, description="Values alone, or each with its period before it."
    )


class PastedSeries(View):
    values: list[float]
    periods: list[str] | None


class ForecastRequest(MethodChoice, ForecastOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    series: list[SentSeries] = Field(min_length=1, fail_fast=True)


class VersionForecastRequest(ForecastOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"horizon": 3, "coverage": 0.9}]})

    series: list[Name] | None = Field(
        None, min_length=1, fail_fast=True, description="The ids to forecast; by default all."
    )


class Forecasts(View):
    forecasts: list[SeriesForecast] = Field(description="In the order asked.")


class VersionForecasts(Forecasts):
    model: str = Field(examples=["enrolment"])
    version: int = Field(examples=[1])
