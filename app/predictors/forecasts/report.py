"""What a forecast version shows about itself."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, JsonValue

from app.infra.messages.fields import Notices
from app.predictors.quality.report import Performance, ReportPart
from app.tables.periods.calendar import Unit

MAX_SERIES_SHOWN = 100


class SeriesSummary(ReportPart):
    id: str | int | None
    points: int
    first_period: str
    last_period: str


class BackTest(ReportPart):
    """Each series was cut short at its last few points, and the rest forecast from each cut."""

    origins: int = Field(description="The most cuts in one series.")
    horizon: int = Field(description="The most periods forecast from one cut.")
    forecasts: int = Field(description="Values that the metrics come from.")


class ForecastReport(Performance):
    baseline: dict[str, float | None] = Field(
        description="Of repeating the latest value or, with seasons, the latest cycle."
    )
    algorithm: str
    params: dict[str, JsonValue]
    task: Literal["forecast"]
    target: str
    time_column: str | None = Field(description="Null when the rows were taken in order.")
    series_column: str | None
    period: Unit = Field(description="What the periods count.")
    step: int = Field(description="How many of those lie between two points.")
    season_length: int
    series_count: int
    names_people: bool = Field(
        description="Each series is a person, so only keys that may read the rows get their ids."
    )
    series: list[SeriesSummary] = Field(description=f"The first {MAX_SERIES_SHOWN}.")
    validation: BackTest
    notices: Notices


@dataclass(frozen=True)
class TrainedForecast:
    artifact: bytes
    report: ForecastReport
