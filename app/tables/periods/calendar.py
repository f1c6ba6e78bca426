"""Periods as consecutive whole numbers, and those numbers back as labels."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Numbers = NDArray[np.int64]

Unit = Literal["count", "year", "term", "quarter", "month", "day", "weekday", "second"]

FIRST_MONDAY = np.datetime64("1970-01-05")
_CYCLES = {"quarter": 4, "month": 12, "day": 7, "weekday": 5, "second": 24 * 60 * 60}
WEEKS_IN_YEAR = 52


class Calendar(BaseModel):
    """Period number k is the k-th `unit`; parts of a year count from the year 0, days from 1970."""

    model_config = ConfigDict(frozen=True)

    unit: Unit = "count"
    # Units from one point of a series to the next.
    step: int = 1
    # A format string over `number`, `year`, `next_year`, `next_short` and `part`.
    template: str = "{number}"
    # The names of a year's terms, quarters or months.
    parts: tuple[str, ...] = ("",)
    # For months that are written as dates: the day, or the month's last if that comes first.
    day: int | None = None

    @property
    def season_length(self) -> int:
        """The points in the cycle that such periods usually have, or 1."""
        if self.unit == "day" and self.step == 7:
            return WEEKS_IN_YEAR
        cycle = _CYCLES.get(self.unit, len(self.parts))
        return 1 if cycle % self.step else cycle // self.step

    def following(self, last: int, count: int) -> list[str]:
        return self.labels(last + self.step * np.arange(1, count + 1))

    def label(self, number: int) -> str:
        return self.labels(np.array([number]))[0]

    def labels(self, numbers: Numbers) -> list[str]:
        if self.unit == "second":
            return [str(moment) for moment in numbers.astype("datetime64[s]")]
        if self.unit == "weekday":
            dates = np.busday_offset(FIRST_MONDAY, numbers)
        elif self.unit == "day":
            dates = numbers.astype("datetime64[D]")
        elif self.day is not None:
            months = (numbers - 1970 * 12).astype("datetime64[M]")
            last_days = (months + 1).astype("datetime64[D]") - 1
            dates = np.minimum(months.astype("datetime64[D]") + (self.day - 1), last_days)
        else:
            return [self._written(number) for number in numbers.tolist()]
        return [str(date) for date in dates]

    def _written(self, number: int) -> str:
        year, part = divmod(number, len(self.parts))
        return self.template.format(
            number=number,
            year=year,
            next_year=year + 1,
            next_short=f"{(year + 1) % 100:02d}",
            part=self.parts[part],
        )
