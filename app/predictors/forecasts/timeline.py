"""Puts points in time order, and finds the periods that are repeated or missing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import IntArray
from app.infra.errors import InvalidInputError
from app.predictors.forecasts.calendars import Calendar
from app.tables.wording import MAX_LISTED, listed


@dataclass(frozen=True)
class Timeline:
    calendar: Calendar  # with its step
    order: IntArray  # the points, by series and then by period


def arrange(
    calendar: Calendar,
    periods: IntArray,
    owners: IntArray,
    name_of: Callable[[int], str],
    repeat_advice: str,
    step: int | None = None,
) -> Timeline:
    """`owners` codes each point's series, and `name_of` gives a code's words for a message.

    Unless given, the step is the largest that every distance between neighbours is a multiple of.
    """
    order = np.lexsort((periods, owners))
    periods, owners = periods[order], owners[order]
    neighbours = np.flatnonzero(owners[1:] == owners[:-1])
    distances = periods[neighbours + 1] - periods[neighbours]
    step = step or _step(calendar, distances)

    def faults(places: IntArray, describe: Callable[[int], str]) -> str:
        by_series: dict[int, list[str]] = {}
        for place in places[:MAX_LISTED].tolist():
            by_series.setdefault(int(owners[place]), []).append(describe(place))
        named = "; ".join(
            f"{listed(list(dict.fromkeys(labels)), quote=False)} in {name_of(owner)}"
            for owner, labels in by_series.items()
        )
        more = len(places) - MAX_LISTED
        return named + (f", and {more:,} more" if more > 0 else "")

    def missing_after(place: int) -> str:
        first, last = int(periods[place]) + step, int(periods[place + 1]) - step
        if last - first > 2 * step:
            return f"{calendar.label(first)} to {calendar.label(last)}"
        return ", ".join(calendar.labels(np.arange(first, last + 1, step)))

    if len(repeats := neighbours[distances == 0]):
        named = faults(repeats, lambda place: calendar.label(int(periods[place])))
        raise InvalidInputError(
            "repeated_periods", f"Periods appear more than once: {named}. {repeat_advice}"
        )
    if len(gaps := neighbours[distances > step]):
        raise InvalidInputError(
            "missing_periods",
            f"There is a gap in time, with no value for {faults(gaps, missing_after)}. Fill it "
            "in, start after it, or number the periods 1, 2, 3 if the gap is meant.",
        )
    return Timeline(calendar.model_copy(update={"step": step}), order)


def _step(calendar: Calendar, distances: IntArray) -> int:
    # A single distance can't tell a step from a gap, so a calendar's own step stands.
    if len(distances) == 1 and calendar.unit in ("year", "term", "quarter"):
        return 1
    return int(np.gcd.reduce(distances, initial=0)) or 1
