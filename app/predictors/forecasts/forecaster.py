"""A stored forecast model: its series, their calendar and the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.forecast.methods import Method
from app.engine.forecast.params import PARAMS
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell
from app.predictors.artifact import Artifact
from app.predictors.forecasts.answers import Series, SeriesForecast, answer, check_horizon
from app.predictors.forecasts.spec import check_size
from app.tables.keys import match_key
from app.tables.periods.calendar import Calendar


@dataclass(frozen=True)
class Forecaster:
    """A fit is quick and has no randomness, so each call makes it again."""

    method: Method
    calendar: Calendar
    series: Sequence[Series]

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> "Forecaster":
        manifest, arrays = artifact.manifest, artifact.arrays
        algorithm = manifest["algorithm"]
        calendar = Calendar.model_validate(manifest["calendar"])
        pieces = np.split(arrays["values"], arrays["lengths"].cumsum()[:-1])
        stored = zip(manifest["series"], pieces, arrays["last_periods"].tolist(), strict=True)
        return cls(
            Method(algorithm, PARAMS[algorithm].model_validate(manifest["params"])),
            calendar,
            [Series(series_id, values, calendar, last) for series_id, values, last in stored],
        )

    def to_artifact(self) -> Artifact:
        manifest = {
            "algorithm": self.method.algorithm,
            "params": self.method.params.model_dump(mode="json"),
            "calendar": self.calendar.model_dump(mode="json"),
            "series": [one.id for one in self.series],
        }
        arrays = {
            "values": np.concatenate([one.values for one in self.series]),
            "lengths": np.array([len(one.values) for one in self.series]),
            "last_periods": np.array([one.last_period for one in self.series]),
        }
        return Artifact("forecast", manifest, arrays)

    def forecast(
        self, horizon: int, coverage: float = 0.9, ids: Sequence[str | int] | None = None
    ) -> list[SeriesForecast]:
        """The series with these ids, in that order, or all of them in the table's order."""
        series = self.series if ids is None else [self._find(str(wanted)) for wanted in ids]
        check_horizon(len(series), horizon)
        check_size(len(series), sum(len(one.values) for one in series), self.method)
        return answer(series, horizon, self.method, coverage)

    @cached_property
    def point_count(self) -> int:
        return sum(len(one.values) for one in self.series)

    @cached_property
    def _by_id(self) -> dict[str, Series]:
        return {match_key(str(one.id)): one for one in self.series}

    def _find(self, wanted: str) -> Series:
        if (found := self._by_id.get(match_key(wanted))) is None:
            raise InvalidInputError("unknown_series", cell=Cell(wanted))
        return found
