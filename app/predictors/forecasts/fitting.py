"""From a table and a spec to a stored forecast model. Runs in a job's child."""

from collections.abc import Iterator

import numpy as np

from app.engine.estimators.contract import Progress, no_progress
from app.infra.messages.message import Cell, Message, as_cells
from app.predictors.forecasts.answers import Series, check_series
from app.predictors.forecasts.backtest import back_test
from app.predictors.forecasts.forecaster import Forecaster
from app.predictors.forecasts.report import (
    MAX_SERIES_SHOWN,
    ForecastReport,
    SeriesSummary,
    TrainedForecast,
)
from app.predictors.forecasts.spec import ForecastSpec, check_forecast
from app.predictors.forecasts.table_series import read_table_series
from app.predictors.personal_values import series_name_people
from app.tables.periods.calendar import Calendar
from app.tables.table import Table

# How far ahead training looks for a forecast that runs away.
CHECKED_HORIZON = 6


def fit_forecaster(
    table: Table, spec: ForecastSpec, progress: Progress = no_progress
) -> TrainedForecast:
    """Raises InvalidInputError for gaps, repeats, unreadable cells and unsuitable series."""
    roles = check_forecast(spec, table.columns, table.row_count)
    found = read_table_series(table, roles, spec.stated_season_length)
    calendar, series = found.calendar, found.series
    method = spec.method(calendar.season_length)
    check_series(series, method)
    forecaster = Forecaster(method, calendar, series)
    ends = np.array([one.last_period for one in series]) // calendar.step
    performance, validation = back_test([one.values for one in series], ends, method, progress)
    names_people = spec.names_people
    if names_people is None and roles.series:
        ids, values = [str(one.id) for one in series], np.concatenate([s.values for s in series])
        column = table.column(roles.series)
        names_people = series_name_people(column, ids, values.min(), values.max())
    report = ForecastReport(
        **dict(performance),
        algorithm=method.algorithm,
        params=method.params.model_dump(mode="json"),
        task="forecast",
        target=roles.target,
        time_column=roles.time,
        series_column=roles.series,
        period=calendar.unit,
        step=calendar.step,
        season_length=method.season_length,
        series_count=len(series),
        names_people=bool(names_people),
        series=[_summary(one, calendar) for one in series[:MAX_SERIES_SHOWN]],
        validation=validation,
        notices=found.notices,
    )
    report.notices += [*_assumptions(spec, report), *_warnings(forecaster)]
    return TrainedForecast(forecaster.to_artifact().to_bytes(), report)


def _summary(series: Series, calendar: Calendar) -> SeriesSummary:
    first = series.last_period - calendar.step * (len(series.values) - 1)
    return SeriesSummary(
        id=series.id,
        points=len(series.values),
        first_period=calendar.label(first),
        last_period=calendar.label(series.last_period),
    )


def _assumptions(spec: ForecastSpec, report: ForecastReport) -> Iterator[Message]:
    if spec.time_column is None:
        id = "time_order_assumed.column" if report.time_column else "time_order_assumed.as_given"
        yield Message(id, column=report.time_column)
    if spec.stated_season_length is None and report.season_length > 1:
        yield Message("season_assumed", season_length=report.season_length)
    if spec.names_people is None and report.names_people:
        yield Message("names_people.series", column=report.series_column)
    if report.validation.forecasts == 0:
        yield Message("not_back_tested")
    elif not report.beats_baseline:
        yield Message("no_better_than_baseline.forecast")


def _warnings(forecaster: Forecaster) -> Iterator[Message]:
    """The series' own warnings, one notice for each kind."""
    kinds: dict[str, tuple[Message, list[str]]] = {}
    for entry in forecaster.forecast(CHECKED_HORIZON):
        for warning in entry.get("warnings", []):
            kinds.setdefault(warning.code, (warning, []))[1].append(str(entry["id"]))
    for code, (warning, (first, *others)) in kinds.items():
        rest = Message("series.likewise", names=as_cells(others)) if others else None
        yield Message(f"{code}.in_series", name=Cell(first), warning=warning, others=rest)
