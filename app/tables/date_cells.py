"""One cell as a date. Day and month are never guessed."""

import re
from datetime import UTC, datetime, timedelta

from app.infra.messages.message import Cell
from app.tables.cells import CellError, clean_text, is_no_score, read_label
from app.tables.keys import match_key
from app.tables.options import DateOrder
from app.tables.vocabulary import MONTHS

_TIME = (
    r"(?:(?:t|,? |(?<=日))(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month_name>[a-z]{3,9})\.?"
_LAYOUTS = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?" + layout + _TIME)
    for layout in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)日?",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}\.?[- ]{_MONTH_NAME},?[- ]{_YEAR}",
        rf"{_MONTH_NAME} {_DAY},? {_YEAR}",
    )
]
_LAST_YEAR_OF_THIS_CENTURY = 68  # As POSIX reads two-digit years.


class AmbiguousDatesError(ValueError):
    """No cell tells the day from the month, or some tell each way."""


def read_days(cell: object) -> float | None:
    """The days since 1970, or None for a blank. Raises CellError."""
    if (text := read_label(cell)) is None or is_no_score(text):
        return None
    try:
        moment = (parts := date_parts(text)) and moment_of(parts, day_order([parts]))
    except AmbiguousDatesError:
        moment = None
    if not moment:
        raise CellError("invalid_value.date", cell=Cell(text))
    return moment.timestamp() / 86400


def date_parts(text: str) -> dict[str, str] | None:
    key = match_key(clean_text(text))
    match = next((match for layout in _LAYOUTS if (match := layout.fullmatch(key))), None)
    if match is None:
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    if name := parts.get("month_name"):
        months = [number for number, month in enumerate(MONTHS, start=1) if month.startswith(name)]
        return parts | {"month": str(months[0])} if months else None
    return parts


def day_order(matches: list[dict[str, str]]) -> DateOrder:
    pairs = [(int(parts["first"]), int(parts["next"])) for parts in matches if "first" in parts]
    day_first = any(second <= 12 < first <= 31 for first, second in pairs)
    month_first = any(first <= 12 < second <= 31 for first, second in pairs)
    if day_first == month_first and any(first != second for first, second in pairs):
        raise AmbiguousDatesError
    return "month_first" if month_first else "day_first"


def moment_of(parts: dict[str, str], order: DateOrder) -> datetime | None:
    if "first" in parts:
        day_key, month_key = ("first", "next") if order == "day_first" else ("next", "first")
        parts = parts | {"day": parts[day_key], "month": parts[month_key]}
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_YEAR_OF_THIS_CENTURY else 1900
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = timedelta(
        hours=int(parts.get("zone_hour", 0)), minutes=int(parts.get("zone_minute", 0))
    )
    try:
        month, day, minute = (int(parts.get(name, 0)) for name in ("month", "day", "minute"))
        moment = datetime(year, month, day, hour, minute, tzinfo=UTC)
        moment += timedelta(seconds=float(parts.get("second", 0)))
        return moment + offset if parts.get("sign") == "-" else moment - offset
    except (ValueError, OverflowError):
        return None
