"""Forecasts as the API gives them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.engine.arrays import FloatArray, IntArray
from app.engine.forecast.diagnostics import GRADES
from app.engine.forecast.methods import RUNAWAY_FACTOR, Forecasts, Method, forecast, refusal
from app.engine.forecast.params import MAX_POINTS
from app.engine.forecast.seasons import MIN_CYCLES
from app.infra.errors import InvalidInputError, TooLargeError
from app.infra.messages.fields import Notices
from app.infra.messages.message import Cell, Message
from app.tables.periods.calendar import Calendar

MAX_FORECAST_VALUES = 1_000_000
FEW_POINTS = 4


class FitDiagnostics(TypedDict):
    """How `fitted` follows the original series. Null marks a figure that is not defined."""

    relative_errors: Annotated[list[float | None], Field(description="0.05 is 5%; null at a zero.")]
    max_relative_error: float | None
    mean_relative_error: Annotated[float | None, Field(description="After the first point.")]
    c: Annotated[float | None, Field(description="The residuals' deviation over the series'.")]
    p: Annotated[float, Field(description="The share of small residuals.")]
    grade: Annotated[int, Field(description="From C and P: 1 is good and 4 unqualified.")]
    runaway: Annotated[bool, Field(description="A grey forecast has left the plausible range.")]


class SeriesForecast(TypedDict):
    id: str | int | None
    periods: NotRequired[Annotated[list[str], Field(description="The future periods' labels.")]]
    values: list[float]
    low: list[float]
    high: list[float]
    fitted: Annotated[
        list[float],
        Field(
            description="One for each past point: the grey curve, or `auto`'s one-step forecast."
        ),
    ]
    parameters: dict[str, float | None]
    diagnostics: FitDiagnostics
    warnings: NotRequired[Notices]


@dataclass(frozen=True, slots=True)
class Series:
    id: str | int | None
    values: FloatArray
    calendar: Calendar | None = None
    last_period: int = 0


def series_name(series_id: str | int | None, index: int) -> Message:
    return Message("series.name", name=index + 1 if series_id is None else Cell(str(series_id)))


def check_length(count: int, name: Message) -> None:
    if count > MAX_POINTS:
        raise TooLargeError("series_too_long", count=count, series=name, most=MAX_POINTS)


def check_series(series: Sequence[Series], method: Method) -> None:
    """Raise for the first series that the algorithm can't model."""
    for index, one in enumerate(series):
        if reason := refusal(one.values, method.algorithm):
            raise InvalidInputError(
                "unsuitable_series",
                algorithm=method.algorithm,
                series=series_name(one.id, index),
                reason=reason,
            )


def check_horizon(series_count: int, horizon: int) -> None:
    if series_count * horizon > MAX_FORECAST_VALUES:
        raise TooLargeError(
            "forecast_too_large",
            series_count=series_count,
            horizon=horizon,
            most=MAX_FORECAST_VALUES,
        )


def answer(
    series: Sequence[Series], horizon: int, method: Method, coverage: float
) -> list[SeriesForecast]:
    """One entry for each series, in their order, ready for JSON. They must have been checked."""
    entries: dict[int, SeriesForecast] = {}
    following = cache(Calendar.following)
    for batch in forecast([one.values for one in series], horizon, method, coverage):
        for index, entry in zip(batch.indices.tolist(), _entries(batch), strict=True):
            one = series[index]
            entry["id"] = one.id
            if one.calendar is not None:
                entry["periods"] = following(one.calendar, one.last_period, horizon)
            if warnings := list(_warnings(entry, method)):
                entry["warnings"] = warnings
            entries[index] = entry
    return [entries[index] for index in range(len(series))]


def _entries(batch: Forecasts) -> list[SeriesForecast]:
    found = batch.diagnostics
    values, low, high, fitted = map(_listed, (batch.values, batch.low, batch.high, batch.fitted))
    errors, c, p = map(_listed, (found.relative_errors, found.c, found.p))
    worst, mean = map(_listed, (found.max_relative_error, found.mean_relative_error))
    grade = found.grade.tolist()
    parameters = {name: _listed(column) for name, column in batch.parameters.items()}
    return [
        {
            "id": None,
            "values": values[row],
            "low": low[row],
            "high": high[row],
            "fitted": fitted[row][:length],
            "parameters": {name: column[row] for name, column in parameters.items()},
            "diagnostics": {
                "relative_errors": errors[row][:length],
                "max_relative_error": worst[row],
                "mean_relative_error": mean[row],
                "c": c[row],
                "p": p[row],
                "grade": grade[row],
                "runaway": bool(batch.runaway[row]),
            },
        }
        for row, length in enumerate(batch.lengths.tolist())
    ]


def _listed(array: FloatArray | IntArray) -> Any:
    """Nested lists, with None for what is not finite."""
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array, np.array(None))).tolist()


def _warnings(entry: SeriesForecast, method: Method) -> Iterator[Message]:
    length, cycle, diagnostics = len(entry["fitted"]), method.season_length, entry["diagnostics"]
    if diagnostics["runaway"]:
        yield Message("runaway_forecast", factor=RUNAWAY_FACTOR)
    if method.algorithm != "auto" and diagnostics["grade"] == len(GRADES):
        yield Message("poor_fit")
    if length < FEW_POINTS:
        yield Message("short_series", count=length)
    if cycle > 1 and length < MIN_CYCLES * cycle:
        yield Message("season_ignored", cycle=cycle, least=MIN_CYCLES * cycle, count=length)
