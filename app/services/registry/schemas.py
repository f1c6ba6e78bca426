from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import Field

from app.infra.web.paging import Page
from app.infra.web.schemas import Label, RequestBody, View, with_example
from app.predictors.forecasts.report import ForecastReport
from app.predictors.inputs.features import Feature
from app.predictors.quality.report import Exclusion, ModelReport

MAX_VERSION = 10**9 - 1

ModelInPath = Annotated[str, Path(description="The model's name.", examples=["maths"])]
VersionInPath = Annotated[str, Path(description="A number or an alias.", examples=["production"])]
VersionInQuery = Annotated[str, Query(description="A number or an alias.")]
VersionReference = Annotated[int, Field(ge=1, le=MAX_VERSION, strict=True)] | Label
Force = Annotated[
    bool, Field(description="Move the alias even to another target, task, classes or pass mark.")
]
HeaderMapping = Annotated[
    dict[str, str], Field(description="Maps the dataset's headers to the model's names.")
]


class Model(View):
    name: str = Field(examples=["maths"])
    task: str = Field(description="Of `production`, or else the latest.", examples=["regression"])
    target: str = Field(description="Of `production`, or else the latest.", examples=["final"])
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

    features: list[Feature] = Field([], description="None: a series is its own input.")
    excluded: list[Exclusion] = Field([])
    seed: int = Field(description="As asked; a forecast has no randomness.")


Version = PredictorVersion | ForecastVersion


class VersionPage(Page[Version]):
    pass


class Curve(View):
    x: list[float] = Field(description="The epoch, generation or setting.")
    y: list[float] = Field(description="The loss, fitness or error there.")


class Curves(View):
    curves: dict[str, Curve] = Field(
        examples=[{"fitness_by_generation": {"x": [0, 1, 2], "y": [0.021, 0.024, 0.031]}}]
    )


class AliasRequest(RequestBody):
    model_config = with_example({"version": 1})

    version: int = Field(ge=1, le=MAX_VERSION, strict=True)
    force: Force = False


class Alias(View):
    model: str = Field(examples=["maths"])
    alias: str = Field(examples=["production"])
    version: int = Field(examples=[2])
    previous_version: int | None = Field(description="Where it pointed before.", examples=[1])
