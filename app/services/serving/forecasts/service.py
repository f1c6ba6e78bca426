"""Calls for forecasts, of series that are sent or of those that a version holds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from fastapi import Response

from app.engine.forecast.methods import Method
from app.infra.errors import ForbiddenError, InvalidInputError
from app.infra.messages.message import Message
from app.infra.web.bodies import decode, json_response
from app.predictors.forecasts.answers import (
    FEW_POINTS,
    Series,
    SeriesForecast,
    answer,
    check_horizon,
    check_length,
    check_series,
    series_name,
)
from app.predictors.forecasts.spec import check_size
from app.services.registry.cache import LoadedVersion
from app.services.serving.forecasts.schemas import (
    ForecastRequest,
    SentSeries,
    VersionForecastRequest,
)
from app.services.serving.offloading import POINT_COST
from app.tables.periods.labels import PeriodError, read_periods
from app.tables.periods.timeline import Timeline, arrange

_ID_HIDDEN = Message("series_id_hidden")


class SentSeriesCall:
    def __init__(self, body: bytes) -> None:
        self._request = request = decode(ForecastRequest, body)
        points = sum(len(sent.values) + request.horizon for sent in request.series)
        self.cost = points * request.method().epochs * POINT_COST

    def answer(self) -> Response:
        return json_response({"forecasts": forecast_sent(self._request)[1]})


class StoredSeriesCall:
    def __init__(self, loaded: LoadedVersion, body: bytes) -> None:
        self._loaded, forecaster = loaded, loaded.forecaster
        self._request = decode(VersionForecastRequest, body)
        points = forecaster.point_count + self._request.horizon * len(forecaster.series)
        self.cost = points * forecaster.method.epochs * POINT_COST

    def answer(self) -> Response:
        loaded, request = self._loaded, self._request
        forecasts = loaded.forecaster.forecast(request.horizon, request.coverage, request.series)
        if not loaded.shows_rows:
            if loaded.names_people:
                forecasts = _of_people(forecasts, are_named=request.series is not None)
            for entry in forecasts:
                _hide_fit(entry)
        return json_response(
            {"model": loaded.name, "version": loaded.number, "forecasts": forecasts}
        )


def _of_people(forecasts: list[SeriesForecast], *, are_named: bool) -> list[SeriesForecast]:
    """A forecast from a person's first few values would all but repeat them."""
    allowed = [entry for entry in forecasts if len(entry["fitted"]) >= FEW_POINTS]
    if not allowed or (are_named and len(allowed) < len(forecasts)):
        raise ForbiddenError("rows_not_allowed.short_series", least=FEW_POINTS)
    for entry in allowed:
        entry["diagnostics"].update(
            {"max_relative_error": None, "mean_relative_error": None, "c": None}
        )
        if not are_named:
            entry["id"], entry["warnings"] = None, [*entry.get("warnings", []), _ID_HIDDEN]
    return allowed


def _hide_fit(entry: SeriesForecast) -> None:
    """The stored values could be worked out from it."""
    entry["fitted"], entry["parameters"], entry["diagnostics"]["relative_errors"] = [], {}, []


def forecast_sent(request: ForecastRequest) -> tuple[list[Series], list[SeriesForecast]]:
    """The request's series, each put in time order, and their forecasts."""
    count = len(request.series)
    check_size(count, sum(len(sent.values) for sent in request.series), request.method())
    check_horizon(count, request.horizon)
    series = _in_time_order(request.series, request.stated_season_length)
    check_series(series, request.method())

    # Each series' own periods decide its season, whatever else is in the call.
    method_for = cache(request.method)
    groups: dict[Method, list[int]] = defaultdict(list)
    for index, one in enumerate(series):
        groups[method_for(one.calendar.season_length if one.calendar else 1)].append(index)
    entries: dict[int, SeriesForecast] = {}
    for method, indices in groups.items():
        found = answer([series[i] for i in indices], request.horizon, method, request.coverage)
        entries.update(zip(indices, found, strict=True))
    return series, [entries[index] for index in range(count)]


def _in_time_order(sent: Sequence[SentSeries], season_length: int | None) -> list[Series]:
    # The series of one call usually share their periods, which are then read once.
    known: dict[tuple[str | int, ...], tuple[Timeline, int]] = {}
    series = []
    for index, one in enumerate(sent):
        values, name = np.array(one.values), series_name(one.id, index)
        check_length(len(values), name)
        if one.periods is None:
            series.append(Series(one.id, values))
            continue
        if len(one.periods) != len(values):
            raise InvalidInputError(
                "invalid_periods.count", periods=len(one.periods), values=len(values), series=name
            )
        if (key := tuple(one.periods)) not in known:
            known[key] = _timeline(key, season_length, name)
        timeline, last = known[key]
        series.append(Series(one.id, values[timeline.order], timeline.calendar, last))
    return series


def _timeline(
    periods: Sequence[str | int], season_length: int | None, name: Message
) -> tuple[Timeline, int]:
    """The periods' order, and the number of the latest."""
    try:
        calendar, numbers = read_periods([str(period) for period in periods], season_length)
    except PeriodError as error:
        fault = Message("advice.periods", fault=error.message)
        raise InvalidInputError(
            "invalid_periods.sent", place=error.index + 1, series=name, fault=fault
        ) from None
    owners = np.zeros_like(numbers)
    timeline = arrange(calendar, numbers, owners, lambda _: name, "repeated_periods.sent")
    return timeline, int(numbers.max())
