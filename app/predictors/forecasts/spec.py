"""What a user asks of a forecast, and what can be refused before any value is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from app.engine.forecast.methods import Method
from app.engine.forecast.params import MAX_SEASON_LENGTH, PARAMS, ForecastAlgorithm, SeasonLength
from app.infra.errors import InvalidInputError, TooLargeError
from app.tables.columns import Column
from app.tables.headers import find_column
from app.tables.keys import match_key

MAX_SERIES = 50_000
MAX_TOTAL_POINTS = 1_000_000
MAX_POINT_EPOCHS = 100_000_000

_TIME_HEADERS = {
    *("date", "day", "week", "month", "quarter", "term", "semester", "period", "time"),
    *("year", "school year", "academic year"),
    *("日期", "时间", "年", "年份", "年度", "月份", "季度", "学年", "学期", "学年学期"),
}


class MethodChoice(BaseModel):
    """The fields that a training and a call without a stored model share."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    algorithm: ForecastAlgorithm = Field(
        default="auto", description="`auto` is a damped combination that takes any series."
    )
    params: dict[str, JsonValue] = Field(
        default={},
        description="`non_negative`, and for `grey_nn` also `goal`, `epochs` and `start`.",
    )
    season_length: SeasonLength | None = Field(
        default=None,
        description="Periods in a cycle, such as 2 terms or 12 months; 1 for none. "
        "By default it follows from how the periods are written.",
    )

    def method(self, usual_season_length: int = 1) -> Method:
        """Raises `invalid_params`."""
        given = self.params.get("season_length")
        if self.season_length and given not in (None, self.season_length):
            raise InvalidInputError("invalid_params.season_length")
        usual = usual_season_length if usual_season_length <= MAX_SEASON_LENGTH else 1
        season_length = (self.season_length or usual) if given is None else given
        params = self.params | {"season_length": season_length}
        return Method(self.algorithm, PARAMS[self.algorithm].parse(params, self.algorithm))

    @property
    def stated_season_length(self) -> int | None:
        stated = self.season_length or self.params.get("season_length")
        return self.method().season_length if stated else None


class ForecastSpec(MethodChoice):
    """The fields of a training request that shape a forecast."""

    target: str = Field(description="The column to forecast.")
    time_column: str | None = Field(
        default=None,
        description="Years, dates, school years or terms. By default the one column that is "
        "clearly time, or else the order of the rows.",
    )
    series_column: str | None = Field(
        default=None, description="Tells several series apart, such as one for each school."
    )
    names_people: bool | None = None


@dataclass(frozen=True)
class Roles:
    """The spec's columns, as the table spells them."""

    target: str
    time: str | None
    series: str | None


def check_forecast(spec: ForecastSpec, columns: Sequence[Column], row_count: int) -> Roles:
    """Raise whatever can be known from the columns' profiles alone."""
    method = spec.method()
    by_name = {column.name: column for column in columns}
    target = find_column(by_name, spec.target)
    time, series = (
        None if name is None else find_column(by_name, name)
        for name in (spec.time_column, spec.series_column)
    )
    named = [name for name in (target, time, series) if name is not None]
    if len(set(named)) < len(named):
        raise InvalidInputError("conflicting_columns")
    for name in named:
        if by_name[name].missing == row_count:
            raise InvalidInputError("empty_column", column=name)
    if by_name[target].type in ("category", "date", "text"):
        raise InvalidInputError(
            "target_not_numeric.forecast", column=target, type=by_name[target].type
        )
    check_size(by_name[series].distinct if series else 1, row_count, method)
    time = time or _time_column([column for column in columns if column.name not in named])
    return Roles(target, time, series)


def check_size(series_count: int, points: int, method: Method) -> None:
    if series_count > MAX_SERIES or points > MAX_TOTAL_POINTS:
        raise TooLargeError(
            "too_many_series",
            series_count=series_count,
            points=points,
            most_series=MAX_SERIES,
            most_points=MAX_TOTAL_POINTS,
        )
    if points * method.epochs > MAX_POINT_EPOCHS:
        raise TooLargeError(
            "too_much_training", points=points, epochs=method.epochs, most=MAX_POINT_EPOCHS
        )


def _time_column(columns: Sequence[Column]) -> str | None:
    """A file sorted newest first must not be forecast backwards for want of a setting."""
    candidates = [
        column.name
        for column in columns
        if column.type == "date"
        or (column.distinct > 1 and match_key(column.name).replace("_", " ") in _TIME_HEADERS)
    ]
    if len(candidates) > 1:
        raise InvalidInputError("time_column_needed", first=candidates[0], second=candidates[1])
    return candidates[0] if candidates else None
