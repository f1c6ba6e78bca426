"""Puts points in time order, and finds the periods that are repeated or missing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.infra.errors import InvalidInputError
from app.infra.messages.message import MAX_LISTED, Message
from app.tables.periods.calendar import Calendar, Numbers


@dataclass(frozen=True)
class Timeline:
    calendar: Calendar  # with its step
    order: Numbers  # the points, by series and then by period


def arrange(
    calendar: Calendar,
    periods: Numbers,
    owners: Numbers,
    name_of: Callable[[int], Message],
    repeat_id: str,
    step: int | None = None,
) -> Timeline:
    """`owners` codes each point's series, and `name_of` names a code in a message.

    Unless given, the step is the largest that every distance between neighbours is a multiple of.
    """
    order = np.lexsort((periods, owners))
    periods, owners = periods[order], owners[order]
    neighbours = np.flatnonzero(owners[1:] == owners[:-1])
    distances = periods[neighbours + 1] - periods[neighbours]
    step = step or _step(calendar, distances)

    def faults(places: Numbers, describe: Callable[[int], object]) -> list[Message]:
        by_series: dict[int, list[object]] = defaultdict(list)
        for place in places[:MAX_LISTED].tolist():
            if (label := describe(place)) not in by_series[owners[place]]:
                by_series[owners[place]].append(label)
        named = [
            Message("series.periods", periods=labels, series=name_of(int(owner)))
            for owner, labels in by_series.items()
        ]
        unlisted = len(places) - MAX_LISTED
        return [*named, Message("fault.more", count=unlisted)] if unlisted > 0 else named

    def missing_after(place: int) -> object:
        first, last = int(periods[place]) + step, int(periods[place + 1]) - step
        if last - first > 2 * step:
            return Message("list.span", low=calendar.label(first), high=calendar.label(last))
        return calendar.labels(np.arange(first, last + 1, step))

    if len(repeats := neighbours[distances == 0]):
        named = faults(repeats, lambda place: calendar.label(int(periods[place])))
        raise InvalidInputError(repeat_id, faults=named)
    if len(gaps := neighbours[distances > step]):
        raise InvalidInputError("missing_periods", faults=faults(gaps, missing_after))
    return Timeline(calendar.model_copy(update={"step": step}), order)


def _step(calendar: Calendar, distances: Numbers) -> int:
    # A single distance can't tell a step from a gap, so a calendar's own step stands.
    if len(distances) == 1 and calendar.unit in ("year", "term", "quarter"):
        return 1
    return int(np.gcd.reduce(distances, initial=0)) or 1
