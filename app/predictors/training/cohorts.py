"""Columns that say which year or term a row is from. A later cohort is always a new one."""

import re

from app.tables.columns import Column
from app.tables.keys import plain_words
from app.tables.periods.order import look_like_periods

MAX_COHORTS = 50

# A year alone, or with a term's code after it, as in 202310.
_YEAR = re.compile(r"(?<!\d)(199\d|20\d\d)\d{0,2}(?![\d.])")
_SCHOOL_YEAR = re.compile(r"(?<!\d)(\d\d)[-/](\d\d)(?!\d)")
_DAY = re.compile(r"(199\d|20\d\d)(0[1-9]|1[0-2])[0-3]\d")
_COHORT = re.compile(r"\b(cohorte?|kohorte|coorte)$|^intake( year)?$|届")
_TERM = re.compile(
    r"((academic|school) )?(year|term|session|semest(er|re)|ay|sy)|(schul)?jahr|an[no]o?|annee"
    r"|periodo|curso|[学學]年度?|年[度份]|[学學]期"
)
# Under such a header, smaller numbers are the student's own year or term.
_LEAST_YEAR = 15
_BIRTH = re.compile(
    r"\b(birth\w*|born|dob|yob|geburt\w*|naissance|nas?ci\w+|built|baujahr)\b|出生|生日|生年"
)


def is_about_birth(column: Column) -> bool:
    return bool(_BIRTH.search(plain_words(column.name)))


def is_cohort(column: Column) -> bool:
    """Whether its values are a run of years or terms."""
    if column.distinct < 2 or is_about_birth(column):
        return False
    if column.type == "number":
        labels = [f"{column.min:.10g}", f"{column.max:.10g}"]
    elif column.type == "category":
        labels = [level.value for level in column.levels or []]
    else:
        return False
    years = [year for label in labels if (year := _year_of(label))]
    has_years = len(years) == len(labels)
    if all(map(_DAY.fullmatch, labels)) or (
        has_years and column.levels and look_like_periods(labels)
    ):
        return True
    if column.distinct > MAX_COHORTS:
        return False
    header = plain_words(column.name)
    if _COHORT.search(header) or (_TERM.fullmatch(header) and all(map(_may_be_a_year, labels))):
        return True
    # Course codes and measurements near 2000 leave gaps, and years don't.
    return has_years and 0 < max(years) - min(years) <= column.distinct <= MAX_COHORTS // 2


def _may_be_a_year(label: str) -> bool:
    return "年度" in label or any(
        int(each) >= _LEAST_YEAR for each in re.findall(r"\d{1,9}", label)
    )


def _year_of(label: str) -> int | None:
    if year := _YEAR.search(label):
        return int(year[1])
    pair = _SCHOOL_YEAR.search(label)
    return 2000 + int(pair[1]) if pair and int(pair[2]) == int(pair[1]) + 1 > 10 else None
