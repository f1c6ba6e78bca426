"""What headers say about totals, for where the numbers can't prove a sum."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from app.engine.arrays import FloatArray, IntArray
from app.tables.keys import words_of

_TOTAL = re.compile(
    r"\b(total|overall|sum|average|avg|weighted|rank|(current|final|course) (score|points|grade))\b"
    r"|总评|總評|总分|總分|总成绩|合计|综合|平均|排名|名次"
)
_EARLIER = re.compile(r"\b(prior|previous|prev|last|entry|admission)\b|上学|入学|高考|中考")
_COURSEWORK = re.compile(
    r"\b(home ?works?|hw|quiz|quizzes|labs?|attendance|absences?|participation|mid ?terms?"
    r"|(class|course) ?work|projects?|essays?)(\b|\d)|平时|平時|作业|期中|考勤|实验|课堂|测验"
)
# "Course total" is about marks; "total rainfall" is not.
_ABOUT_MARKS = re.compile(
    r"(total|overall|sum|average|avg|weighted|rank|current|final|course|class|term|semester"
    r"|unposted|score|points|grade|marks?|letter|percent|percentage|pct|real|[\d ])+"
    r"|.*(总评|總評|总分|總分|总成绩|综合成绩|平均分|排名|名次).*"
)


def titled_total(header: str, target: str) -> bool:
    """Whether the header names a total that may hold the target: not homework's, for an exam."""
    words, own = words_of(header), words_of(target)
    if _EARLIER.search(words) or (_COURSEWORK.search(words) and not _COURSEWORK.search(own)):
        return False
    return bool(_TOTAL.search(words)) and not _TOTAL.search(own)


def titled_course_total(header: str) -> bool:
    return bool(_ABOUT_MARKS.fullmatch(words_of(header)))


def families_of(headers: Sequence[str]) -> IntArray:
    """A code shared by headers that differ only in their numbers; -1 for those of totals."""
    words = [words_of(header) for header in headers]
    stems = [re.sub(r"[\d\s一二三四五六七八九十]", "", each) for each in words]
    totals = [bool(_TOTAL.search(each)) for each in words]
    return np.where(totals, -1, np.unique(stems, return_inverse=True)[1])


def goes_with(x: FloatArray, y: FloatArray) -> bool:
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    varied = len(x) > 2 and min(np.ptp(x), np.ptp(y)) > 0
    return bool(varied and abs(np.corrcoef(x, y)[0, 1]) > 0.2)


def is_nearly_made_of(x: FloatArray, y: FloatArray, others: FloatArray, *, classes: bool) -> bool:
    """Whether y and the others (n, p) explain most of x, and the others alone clearly less.

    That is how a total looks when a part is missing from the table, or when only its letter or
    rank is there. A class stands for a score that is absent, so it explains less.
    """
    known = ~np.isnan(x)
    x, y, others = x[known], y[known], others[known]
    design = np.column_stack([np.ones(len(x)), np.nan_to_num(others), np.isnan(others)])
    most, more = (0.6, 0.1) if classes else (0.75, 0.2)
    for goal in (x, _normal_scores(x)):
        without, _ = _unexplained(goal, design)
        left, spare = _unexplained(goal, np.column_stack([design, y]))
        gain = without - left
        if left < 1 - most and gain > more * without and spare * gain > 6 * left:
            return True
    return False


def _normal_scores(x: FloatArray) -> FloatArray:
    ordered = np.sort(x)
    places = np.searchsorted(ordered, x) + np.searchsorted(ordered, x, side="right")
    return np.asarray(ndtri(places / (2 * len(x))))


def _unexplained(goal: FloatArray, design: FloatArray) -> tuple[float, int]:
    """The share of the variance that a linear fit leaves, and the rows that it has to spare."""
    weights, _, rank, _ = np.linalg.lstsq(design, goal)
    return float(np.var(goal - design @ weights) / np.var(goal)), len(goal) - int(rank)
