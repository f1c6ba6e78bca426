"""Reads periods as people write them: 2023, 2023-09-01, 2023Q1, 2023/24, 2023-2024-1, Fall 2023."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell
from app.tables import vocabulary
from app.tables.keys import match_key
from app.tables.periods.calendar import FIRST_MONDAY, WEEKS_IN_YEAR, Calendar, Numbers, Unit
from app.tables.vocabulary import SEASONS

MONTHS = [month.title() for month in vocabulary.MONTHS]
NUMERALS = "一二三四五六七八九"
ORDINALS = {numeral: place for place, numeral in enumerate(NUMERALS)} | {"上": 0, "下": 1}
MAX_TERMS = 6

_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)", re.ASCII)
_LOOSE_DATE = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", re.ASCII)
_COMPACT_PART = re.compile(r"((?:19|20)\d\d)([1-4]|0[1-9]|1[0-2])", re.ASCII)
_INTEGER = re.compile(r"-?\d{1,14}", re.ASCII)
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)", re.ASCII)
_SCHOOL_YEAR = re.compile(r"(?<!\d)(\d{4})( ?[-/~至] ?)(\d{4}|\d\d)(?!\d)", re.ASCII)
PART_NAMES = "|".join([*MONTHS, "Sept", *(month[:3] for month in MONTHS), *SEASONS, *ORDINALS])
_PART = re.compile(rf"\d{{1,9}}|(?<![a-z])(?:{PART_NAMES})(?![a-z])", re.ASCII | re.IGNORECASE)
_QUARTER = re.compile(r"(?<![a-z])q ?\{part|quarter|季度", re.IGNORECASE)
_DASHES = str.maketrans("–—−", "---")


class PeriodError(InvalidInputError):
    """The label at the fact `index` is not a period, or is not written like the others."""

    @property
    def index(self) -> int:
        return int(self.message.facts["index"])


@dataclass(frozen=True)
class PeriodLabel:
    template: str
    year: int | None
    part: str | None


def read_periods(labels: Sequence[str], season_length: int | None) -> tuple[Calendar, Numbers]:
    """The calendar, still with a step of 1, and each label's number in it. Raises PeriodError.

    `season_length` says how many terms a year has where the labels alone can't.
    """
    texts = _with_iso_dates(list(map(_plain, labels)))
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in texts) > len(texts):
        return _from_dates(texts)
    if all(map(_COMPACT_PART.fullmatch, texts)):
        written = [PeriodLabel("{year}{part}", int(text[:4]), text[4:]) for text in texts]
    elif all(map(_INTEGER.fullmatch, texts)):
        unit: Unit = "year" if all(map(_YEAR.fullmatch, texts)) else "count"
        return Calendar(unit=unit), np.array([int(text) for text in texts])
    else:
        written = split_labels(texts)
    return _from_written(written, texts, season_length)


def split_labels(labels: Sequence[str]) -> list[PeriodLabel]:
    """Each label as a template, its year, and the number or name of its part of the year."""
    texts = list(map(_plain, labels))
    # 2011-12 is a school year only where no label has a month that says otherwise.
    spans = [match for text in texts if (match := _SCHOOL_YEAR.search(text))]
    school_years = 2 * sum(map(_is_one_year, spans)) > len(spans)
    return [_split(text, school_years) for text in texts]


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).translate(_DASHES).strip()


def _with_iso_dates(texts: list[str]) -> list[str]:
    """Rewrite 20230901 or 2023/9/1, unless the labels are all terms such as 2023-24-1."""
    matches = (_COMPACT_DATE.fullmatch(text) or _LOOSE_DATE.fullmatch(text) for text in texts)
    dates = [[int(field) for field in match.groups()] for match in matches if match]
    if len(dates) < len(texts) or all((year + 1) % 100 == month for year, month, _ in dates):
        return texts
    return [f"{year:04d}-{month:02d}-{day:02d}" for year, month, day in dates]


def _is_one_year(span: re.Match[str]) -> bool:
    return str(int(span[1]) + 1).endswith(span[3])


def _split(text: str, school_years: bool) -> PeriodLabel:
    """Replace the year, and one other number or name, by the fields of a template."""
    template = text.replace("{", "{{").replace("}", "}}")
    year = None
    if school_years and (found := _SCHOOL_YEAR.search(template)) and _is_one_year(found):
        end = "{next_year}" if len(found[3]) == 4 else "{next_short}"
        year, template = int(found[1]), template.replace(found[0], "{year}" + found[2] + end, 1)
    elif found := _YEAR.search(template):
        year, template = int(found[0]), _YEAR.sub("{year}", template, count=1)
    part = _PART.search(template)
    return PeriodLabel(_PART.sub("{part}", template, count=1), year, part[0] if part else None)


def _from_written(
    written: list[PeriodLabel], texts: list[str], season_length: int | None
) -> tuple[Calendar, Numbers]:
    def style(one: PeriodLabel) -> tuple[str, int]:
        # 2023/24 and 2023-2024 are one style.
        fields = match_key(one.template).replace("next_short", "next_year")
        return re.sub(r"[-/~_. ]", "", fields), _kind(one.part)

    styles = [style(one) for one in written]
    usual = styles.index(Counter(styles).most_common(1)[0][0])
    model = written[usual]
    for index, one in enumerate(written):
        if one.year is None and not (one.part or "").isdigit():
            raise PeriodError("invalid_periods.no_number", index=index, cell=Cell(texts[index]))
        if styles[index] != styles[usual]:
            cell, like = Cell(texts[index]), Cell(texts[usual])
            raise PeriodError("invalid_periods.style", index=index, cell=cell, usual=like)

    years, parts = np.array([one.year or 0 for one in written]), [one.part or "" for one in written]
    if model.year is None:
        template = model.template.replace("{part}", "{number}")
        return Calendar(template=template), np.array([int(part) for part in parts])
    if model.part is None:
        return Calendar(unit="year", template=model.template), years
    if model.part.isdigit():
        unit, names, places = _numbered_parts(parts, model.template, season_length)
    else:
        unit, names, places = _named_parts(parts, model.template)
    for index, place in enumerate(places):
        if not 0 <= place < len(names):
            raise PeriodError("invalid_periods.part", index=index, unit=unit, number=place + 1)
    calendar = Calendar(unit=unit, template=model.template, parts=tuple(names))
    return calendar, years * len(names) + places


def _kind(part: str | None) -> int:
    """Digits, a season, an ordinal or a month's name."""
    key = match_key(part or "0")
    return [key.isdigit(), key in SEASONS, key in ORDINALS, True].index(True)


def _numbered_parts(
    parts: list[str], template: str, season_length: int | None
) -> tuple[Unit, list[str], list[int]]:
    places = [int(part) - 1 for part in parts]
    highest = max(places) + 1
    # October to December don't show whether January is 01, as it usually is after a year.
    after_year = template.startswith("{year}") and template.endswith("{part}")
    padded = any(part.startswith("0") for part in parts) or (after_year and min(places) >= 9)
    bare = not re.search(r"[^\W_]", re.sub(r"\{\w+\}", "", template))
    in_school_year = "{next_" in template
    unit: Unit
    if _QUARTER.search(template):
        unit, count = "quarter", 4
    elif season_length and highest <= season_length <= MAX_TERMS and "月" not in template:
        unit, count = "term", season_length
    elif "月" in template or (bare and not in_school_year and (padded or highest > 4)):
        unit, count = "month", 12
    else:
        unit, count = "term", min(max(highest, 2), WEEKS_IN_YEAR)
    return unit, [f"{n:02d}" if padded else str(n) for n in range(1, count + 1)], places


def _named_parts(parts: list[str], template: str) -> tuple[Unit, list[str], list[int]]:
    keys = [match_key(part) for part in parts]
    if keys[0] in ORDINALS:
        places = [ORDINALS[key] for key in keys]
        if _QUARTER.search(template):
            return "quarter", list("一二三四"), places
        terms = "上下" if keys[0] in "上下" else NUMERALS[: max(*places, 1) + 1]
        return "term", list(terms), places
    if keys[0] in SEASONS:
        shift = 1 if "{next_" in template else 0
        ranks = [(SEASONS[key] + shift) % 4 for key in keys]
        names = dict(sorted(zip(ranks, parts, strict=True)))
        return "term", list(names.values()), [list(names).index(rank) for rank in ranks]
    short = [month[:3] for month in MONTHS]
    places = [short.index(key[:3].title()) for key in keys]
    return "month", MONTHS if any(len(key) > 4 for key in keys) else short, places


def _from_dates(texts: list[str]) -> tuple[Calendar, Numbers]:
    moments = np.empty(len(texts), dtype="datetime64[s]")
    for index, text in enumerate(texts):
        try:
            moments[index] = text if _DATE.fullmatch(text) else "not a date"
        except ValueError:
            raise PeriodError("invalid_periods.date", index=index, cell=Cell(text)) from None
    dates = moments.astype("datetime64[D]")
    distinct = np.unique(dates).astype(np.int64)
    if len(distinct) < len(np.unique(moments)):
        return Calendar(unit="second"), moments.astype(np.int64)

    months = dates.astype("datetime64[M]")
    month_numbers = months.astype(np.int64) + 1970 * 12
    days = (dates - months).astype(np.int64) + 1
    month_ends = (dates + 1).astype("datetime64[M]") != months
    if month_ends.all() or np.all((days == days.max()) | month_ends):
        day = 31 if month_ends.all() else int(days.max())
        return Calendar(unit="month", day=day), month_numbers

    gaps = np.diff(distinct)
    # Dates that wander, such as each year's count day, stand for their year or their month.
    if gaps.min() > 330 and len(np.unique(month_numbers // 12)) == len(distinct):
        return Calendar(unit="year"), month_numbers // 12
    if gaps.min() > 20 and np.ptp(gaps) and len(np.unique(month_numbers)) == len(distinct):
        names = tuple(f"{month:02d}" for month in range(1, 13))
        return Calendar(unit="month", template="{year}-{part}", parts=names), month_numbers
    if gaps.min() == 1 and gaps.max() > 1 and np.is_busday(dates).all():
        return Calendar(unit="weekday"), np.busday_count(FIRST_MONDAY, dates)
    return Calendar(unit="day"), dates.astype(np.int64)
