"""Columns that say which year or term a row is from. A later cohort is always a new one."""

import re

from app.tables.columns import Column
from app.tables.keys import plain_words
from app.tables.periods.order import look_like_periods

MAX_COHORTS = 50

# A year alone, or with a term's code after it, as in 202310.
_YEAR = re.compile(r"(?<!\d)(199\d|20\d\d)\d{0,2}(?![\d.])")
_SCHOOL_YEAR = re.compile(r"(?<!\d)(\d\d)[-/](\d\d)(?!\d)")
_COHORT = re.compile(r"\b(cohorte?|kohorte|coorte|intake)$|届")
_BIRTH = re.compile(r"\b(birth\w*|born|dob|yob|geburt\w*|naissance|nas?ci\w+)\b|出生|生日|生年")


def is_about_birth(column: Column) -> bool:
    return bool(_BIRTH.search(plain_words(column.name)))


def is_cohort(column: Column) -> bool:
    """Whether its values are a run of years or terms."""
    if not 2 <= column.distinct <= MAX_COHORTS or is_about_birth(column):
        return False
    if column.type == "number":
        labels = [f"{column.min:.10g}", f"{column.max:.10g}"]
    elif column.type == "category":
        labels = [level.value for level in column.levels or []]
    else:
        return False
    if _COHORT.search(plain_words(column.name)):
        return True
    years = [year for label in labels if (year := _year_of(label))]
    if len(years) < len(labels):
        return False
    if column.type == "category" and look_like_periods(labels):
        return True
    # Course codes and measurements near 2000 leave gaps, and years don't.
    return 0 < max(years) - min(years) <= column.distinct and column.distinct <= MAX_COHORTS // 2


def _year_of(label: str) -> int | None:
    if year := _YEAR.search(label):
        return int(year[1])
    pair = _SCHOOL_YEAR.search(label)
    return 2000 + int(pair[1]) if pair and int(pair[2]) == int(pair[1]) + 1 > 10 else None
