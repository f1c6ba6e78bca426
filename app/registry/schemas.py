from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import ConfigDict, Field

from app.predictors.forecasts.report import ForecastReport
from app.predictors.report import ModelReport
from app.web.paging import Page
from app.web.schemas import Label, RequestBody, View

MAX_VERSION = 10**9 - 1

ModelInPath = Annotated[str, Path(description="The model's name.", examples=["maths"])]
VersionInPath = Annotated[str, Path(description="A number or an alias.", examples=["production"])]
VersionInQuery = Annotated[str, Query(description="A number or an alias.")]
VersionReference = Annotated[int, Field(ge=1, le=MAX_VERSION, strict=True)] | Label
HeaderMapping = Annotated[
    dict[str, str], Field(description="Maps the dataset's headers to the model's names.")
]


class Model(View):
    name: str = Field(examples=["maths"])
    task: str = Field(description="Of the latest version.", examples=["regression"])
    target: str = Field(description="Of the latest version.", examples=["final"])
    aliases: dict[str, int] = Field(examples=[{"production": 1}])
    latest_version: int = Field(examples=[1])
    version_count: int = Field(examples=[1])
    updated_at: datetime


class ModelPage(Page[Model]):
    pass


class Provenance(View):
    model: str
    version: int
    aliases: list[str]
    created_at: datetime
    dataset: str | list[str] = Field(description="What it learned from.")
    job: str = Field(description="The job that trained it.")
    request: dict[str, Any] = Field(description="Send this to `POST /v1/trainings` to repeat it.")
    artifact_sha256: str
    artifact_bytes: int


class PredictorVersion(ModelReport, Provenance):
    """A version that predicts a number or a class for each row."""


class ForecastVersion(ForecastReport, Provenance):
    """A version that continues one or more series."""


Version = PredictorVersion | ForecastVersion


class VersionPage(Page[Version]):
    pass


class AliasRequest(RequestBody):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, le=MAX_VERSION, strict=True)


class Alias(View):
    model: str = Field(examples=["maths"])
    alias: str = Field(examples=["production"])
    version: int = Field(examples=[2])
    previous_version: int | None = Field(description="Where it pointed before.", examples=[1])
