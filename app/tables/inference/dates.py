"""A column of text as dates."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

from app.tables.cells import is_no_score
from app.tables.date_cells import date_parts, day_order, moment_of
from app.tables.options import DateOrder

_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def look_like_dates(sample: list[str]) -> bool:
    texts = [text for text in sample if not is_no_score(text)]
    return 2 * sum(date_parts(text) is not None for text in texts) > len(texts)


def read_dates(cells: pl.Series, order: DateOrder | None, *, serials: bool) -> pl.Series:
    """Dates, or datetimes if any cell has a time; null where a cell is neither.

    Times with an offset are converted to UTC. With `serials`, a plain number is a spreadsheet's
    day count, or YYYYMMDD.
    """
    moments = _iso_moments(cells)
    rest = cells.filter(moments.is_null()).drop_nulls().unique().to_list()
    matches = {text: match for text in rest if (match := date_parts(text))}
    order = order or day_order(list(matches.values()))
    read = {text: moment_of(match, order) for text, match in matches.items()}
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


def _serial(text: str) -> datetime | None:
    if re.fullmatch(r"[0-9]{8}", text):
        return moment_of({"year": text[:4], "month": text[4:6], "day": text[6:]}, "day_first")
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
        return _SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    return None
