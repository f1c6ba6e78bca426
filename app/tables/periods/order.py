"""Whether labels are periods, and which is the earliest, where they need not be evenly spaced."""

import re
from collections.abc import Sequence
from typing import Any

from app.tables.keys import match_key
from app.tables.periods.labels import (
    PeriodError,
    PeriodLabel,
    numbers_in,
    places_in_year,
    read_periods,
    split_labels,
)
from app.tables.vocabulary import SEASONS

# In a template: what may stand before a period's first number or name. S2001 is somebody's id.
_OPENING = re.compile(r"(fy|ay|sy|q)?[ -]?\{", re.IGNORECASE)


def look_like_periods(labels: Sequence[str]) -> bool:
    def is_period(one: PeriodLabel) -> bool:
        part = one.part or ""
        if one.year is None:
            return one.template == "{part}" and part.isalpha()
        is_code = part.isdigit() and len(part) > 2
        return 1900 <= one.year < 2100 and not is_code and bool(_OPENING.match(one.template))

    return all(map(is_period, split_labels(labels)))


def time_order(labels: Sequence[str], *, as_listed: bool) -> list[str] | None:
    """Different labels from the earliest, or None if nothing tells their order.

    With `as_listed`, their present order counts wherever the labels themselves don't tell.
    """
    keys: Sequence[Any]
    try:
        keys = read_periods(labels, None)[1].tolist()
    except PeriodError:
        keys = []
    if len(set(keys)) < len(labels):
        written = split_labels(labels)
        places, years = places_in_year(written), [one.year for one in written]
        if not any(years) and places and written[0].part and not numbers_in(labels[0]):
            is_months = match_key(written[0].part) not in SEASONS
            return _in_cycle(labels, places, as_listed, is_months=is_months)
        if any(years) and not all(years):
            return list(labels) if as_listed else None
        numbers = [tuple(numbers_in(label)) for label in labels]
        keys = list(zip(years, places or [0] * len(labels), numbers, strict=True))
    if len(set(keys)) < len(labels) and not as_listed:
        return None
    return [labels[index] for index in sorted(range(len(labels)), key=keys.__getitem__)]


def _in_cycle(
    labels: Sequence[str], places: list[int], as_listed: bool, *, is_months: bool
) -> list[str] | None:
    """Months or seasons without a year, which may begin anywhere: a school year does in autumn."""
    ordered = [label for _, label in sorted(zip(places, labels, strict=True))]
    starts = [i for i, place in enumerate(sorted(places)) if (place - 1) % 12 not in places]
    # One run of months starts after the gap. Otherwise only the listing can tell.
    is_run = is_months and len(starts) == 1
    start = starts[0] if is_run else ordered.index(labels[0])
    order = ordered[start:] + ordered[:start]
    is_clear = len(set(places)) == len(places) and (is_run or (as_listed and order == list(labels)))
    return order if is_clear else None
