"""A column of text as dates. Day and month are never guessed."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

from app.tables.cells import clean_text, is_no_score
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
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_LAST_YEAR_OF_THIS_CENTURY = 68  # As POSIX reads two-digit years.


class AmbiguousDatesError(ValueError):
    """No cell tells the day from the month, or some tell each way."""


def look_like_dates(sample: list[str]) -> bool:
    texts = [text for text in sample if not is_no_score(text)]
    return 2 * sum(_match(text) is not None for text in texts) > len(texts)


def read_dates(cells: pl.Series, order: DateOrder | None, *, serials: bool) -> pl.Series:
    """Dates, or datetimes if any cell has a time; null where a cell is neither.

    Times with an offset are converted to UTC. With `serials`, a plain number is a spreadsheet's
    day count, or YYYYMMDD.
    """
    moments = _iso_moments(cells)
    rest = cells.filter(moments.is_null()).drop_nulls().unique().to_list()
    matches = {text: match for text in rest if (match := _match(text))}
    order = order or _day_order(list(matches.values()))
    read = {text: _moment(match, order) for text, match in matches.items()}
    if serials:
        read |= {text: _serial(text.strip()) for text in rest if text not in matches}
    if known := {text: moment.replace(tzinfo=None) for text, moment in read.items() if moment}:
        others = cells.replace_strict(known, default=None, return_dtype=pl.Datetime("us"))
        moments = moments.fill_null(others)
    dates = moments.dt.date()
    return dates if (dates.cast(moments.dtype) == moments).all() else moments


def _iso_moments(cells: pl.Series) -> pl.Series:
    is_iso = cells.str.contains(r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?$")
    iso = cells.set(~is_iso, None).str.replace("T", " ", literal=True)
    layout = _ISO_FORMATS[19 if iso.str.contains(":", literal=True).any() else 10]
    return iso.str.to_datetime(layout, time_unit="us", strict=False)


def _match(text: str) -> dict[str, str] | None:
    key = match_key(clean_text(text))
    match = next((match for layout in _LAYOUTS if (match := layout.fullmatch(key))), None)
    if match is None:
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    if name := parts.get("month_name"):
        months = [number for number, month in enumerate(MONTHS, start=1) if month.startswith(name)]
        return parts | {"month": str(months[0])} if months else None
    return parts


def _day_order(matches: list[dict[str, str]]) -> DateOrder:
    pairs = [(int(parts["first"]), int(parts["next"])) for parts in matches if "first" in parts]
    day_first = any(second <= 12 < first <= 31 for first, second in pairs)
    month_first = any(first <= 12 < second <= 31 for first, second in pairs)
    if day_first == month_first and any(first != second for first, second in pairs):
        raise AmbiguousDatesError
    return "month_first" if month_first else "day_first"


def _moment(parts: dict[str, str], order: DateOrder) -> datetime | None:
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


def _serial(text: str) -> datetime | None:
    if re.fullmatch(r"[0-9]{8}", text):
        return _moment({"year": text[:4], "month": text[4:6], "day": text[6:]}, "day_first")
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
        return _SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    return None
