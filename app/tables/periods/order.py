"""Whether labels are periods, and which is the earliest, where they need not be evenly spaced."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.tables.keys import match_key
from app.tables.periods.labels import (
    MONTHS,
    NUMERALS,
    ORDINALS,
    PART_NAMES,
    PeriodLabel,
    split_labels,
)
from app.tables.vocabulary import SEASONS

# The template of a period and nothing more: S2001 and 2023-1-1000 are people's ids.
_PERIOD = re.compile(
    r"((fy|ay|sy|[a-z]{3}|q?\{part\})[ -]?)?\{year\}([-/]\{next_\w+\})?"
    r"([-/ ]?[a-z]{0,6}(\{part\})?|[学年]\D*)"
)
_TOKEN = re.compile(
    rf"(?P<month>1[0-2]|0?[1-9]|十[一二]?|[{NUMERALS}])月|(?P<number>\d{{1,18}})"
    rf"|(?<![a-z])(?P<name>{PART_NAMES.lower()})(?![a-z])|(?P<word>[a-z]+)",
    re.ASCII,
)
_MONTH_PLACES = {
    str(name).lower()[:3]: place
    for names in (MONTHS, [*NUMERALS, "十", "十一", "十二"], range(1, 13))
    for place, name in enumerate(names)
}
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4}
# Counted in months, where a school year begins.
_AUGUST = 7


@dataclass
class _Reading:
    """What a label says of its time, whatever other words it has."""

    years: list[int] = field(default_factory=list)
    is_school_year: bool = False
    month: int | None = None  # From 0. A season counts as a month within it.
    is_season: bool = False
    numbers: list[int] = field(default_factory=list)  # Ordinals and single letters too.
    letters: str = ""
    # Two digits that no word claims, as in Fall 22 and T1 22, but not in Week 22.
    short_years: list[int] = field(default_factory=list)

    @property
    def month_of_year(self) -> int:
        return ((self.month or 0) - _AUGUST * self.is_school_year) % 12


def look_like_periods(labels: Sequence[str]) -> bool:
    def is_period(label: PeriodLabel) -> bool:
        part = label.part or ""
        if label.year is None:
            return label.template == "{part}" and part.isalpha()
        is_code = part.isdigit() and len(part) > 2
        return (
            1900 <= label.year < 2100
            and not is_code
            and bool(_PERIOD.fullmatch(label.template.lower()))
        )

    return all(map(is_period, split_labels(labels)))


def time_order(labels: Sequence[str], *, as_listed: bool) -> list[str] | None:
    """Different labels from the earliest, or None if nothing tells their order.

    With `as_listed`, their present order counts wherever the labels themselves don't tell.
    """
    readings = list(map(_read, labels))
    if not any(each.years for each in readings):
        _adopt_short_years(readings)
    has_years = {bool(each.years) for each in readings}
    has_months = {each.month is not None for each in readings}
    if len(has_years) > 1 or len(has_months) > 1:
        return list(labels) if as_listed else None
    if has_months == {True} and has_years == {False}:
        return _without_years(labels, readings, as_listed)
    # 2013B comes before 2013J, but the S and F of spring and fall don't go by the alphabet.
    letters = {each.letters for each in readings}
    are_seasons = len(letters) > 1 and letters <= {season[0] for season in SEASONS}
    keys = [(r.years, r.month_of_year, [] if are_seasons else r.numbers) for r in readings]
    if len(set(map(str, keys))) < len(labels) and not as_listed:
        return None
    return [labels[index] for index in sorted(range(len(labels)), key=keys.__getitem__)]


def _read(label: str) -> _Reading:
    text, reading, claimed = match_key(label), _Reading(), False
    reading.is_school_year = any(
        int(b) % 100 == (int(a) + 1) % 100 for a, b in re.findall(r"(\d+) ?[-/] ?(\d\d+)", text)
    )
    for token in _TOKEN.finditer(text):
        kind, value = token.lastgroup, token[str(token.lastgroup)]
        if value in SEASONS:
            reading.month, reading.is_season = 3 * SEASONS[value], True
        elif kind == "month" or (kind == "name" and value not in ORDINALS):
            reading.month = _MONTH_PLACES[value.lstrip("0")[:3]]
        elif kind == "number" and len(value) == 4 and 1900 <= int(value) < 2100:
            reading.years.append(int(value))
        elif kind == "number":
            reading.numbers.append(int(value))
            if len(value) == 2 and not claimed:
                reading.short_years.append(int(value))
        elif value in ORDINALS or value in _ROMAN:
            reading.numbers.append((ORDINALS | _ROMAN)[value])
        elif len(value) == 1:
            reading.numbers.append(ord(value))
            reading.letters += value
        claimed = kind == "word" and value not in ("fy", "ay", "sy", "ws", "ss")
    return reading


def _adopt_short_years(readings: Sequence[_Reading]) -> None:
    """After a month they could be days, so there they must be a run, as 22, 23 and 24 are."""
    if all(each.short_years for each in readings):
        years = {each.short_years[0] for each in readings}
        could_be_days = any(each.month is not None and not each.is_season for each in readings)
        if max(years) - min(years) < len(years) or not could_be_days:
            for each in readings:
                each.years = each.short_years[:1]


def _without_years(
    labels: Sequence[str], readings: Sequence[_Reading], as_listed: bool
) -> list[str] | None:
    """Months or seasons, which may begin anywhere: a school year does in autumn."""
    months = [each.month or 0 for each in readings]
    # One run of months starts after its gap. Otherwise only the listing can tell.
    starts = {month for month in months if (month - 1) % 12 not in months}
    if len(starts) == 1 and not readings[0].is_season:
        start = starts.pop()
        keys = [(((each.month or 0) - start) % 12, each.numbers) for each in readings]
        if len(set(map(str, keys))) == len(labels):
            return [label for _, label in sorted(zip(keys, labels, strict=True))]
    steps = [(month - months[0]) % 12 for month in months]
    has_numbers = any(each.numbers for each in readings)
    return list(labels) if as_listed and (has_numbers or steps == sorted(steps)) else None
