"""From a table and a spec to a stored forecast model. Runs in a job's child."""

from collections.abc import Iterator

from app.engine.estimators.contract import Progress, no_progress
from app.infra.notices import Notice
from app.predictors.forecasts.answers import Series, check_series
from app.predictors.forecasts.backtest import back_test
from app.predictors.forecasts.calendars import Calendar
from app.predictors.forecasts.forecaster import Forecaster
from app.predictors.forecasts.report import (
    MAX_SERIES_SHOWN,
    ForecastReport,
    SeriesSummary,
    TrainedForecast,
)
from app.predictors.forecasts.spec import ForecastSpec, check_forecast
from app.predictors.forecasts.table_series import read_table_series
from app.tables.table import Table
from app.tables.wording import listed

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
    performance, validation = back_test([one.values for one in series], method, progress)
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


def _assumptions(spec: ForecastSpec, report: ForecastReport) -> Iterator[Notice]:
    if spec.time_column is None:
        order = f"by {report.time_column!r}" if report.time_column else "as given, oldest first"
        message = f"The rows were ordered {order}. Set `time_column` to choose."
        yield Notice(code="time_order_assumed", message=message)
    if spec.stated_season_length is None and report.season_length > 1:
        message = (
            f"The periods suggest a cycle of {report.season_length}, which is used as far as a "
            "series shows one. Set `season_length` to change it, or to 1 for none."
        )
        yield Notice(code="season_assumed", message=message)
    if report.validation.forecasts == 0:
        message = "The series are too short to hold any value out, so the error is unknown."
        yield Notice(code="not_back_tested", message=message)
    elif not report.beats_baseline:
        message = (
            "On held-out values, the forecasts were not clearly better than repeating the past."
        )
        yield Notice(code="no_better_than_baseline", message=message)


def _warnings(forecaster: Forecaster) -> Iterator[Notice]:
    """The series' own warnings, one notice for each kind."""
    kinds: dict[str, tuple[str, list[str]]] = {}
    for entry in forecaster.forecast(CHECKED_HORIZON):
        for warning in entry.get("warnings", []):
            kinds.setdefault(warning["code"], (warning["message"], []))[1].append(str(entry["id"]))
    for code, (message, ids) in kinds.items():
        others = f" Likewise {listed(ids[1:])}." if len(ids) > 1 else ""
        yield Notice(code=code, message=f"Series {ids[0]!r}: {message}{others}")
