"""Features that hold the target, or hold columns that are not known when predicting."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.ranks import standard_ranks
from app.predictors.training.screening.copies import rescaled
from app.predictors.training.screening.evidence import Evidence
from app.predictors.training.screening.explaining_away import explains_away
from app.predictors.training.screening.sums import find_sums
from app.tables.keys import plain_words

MAX_SUSPECTS = 12
LEAST_CORRELATION = 0.3
# A header that says "total" and nothing narrower settles what the numbers only hint at.
_TOTAL = (
    r"totale?|overall|sum|average|avg|weighted|rank|(current|final|course) (score|points|grade)"
    r"|gesamt\w*|summe|endnote|moyenne|promedio|media|nota final|итог\w*|합계|총점"
    r"|总评|總評|总分|總分|总成绩|合计|合計|综合|総合|平均分?|排名|名次"
)
_FILLER = (
    r"course|class|unposted|marks?|score|grade|letter|percent(age)?|real|generale?|成绩|成績| "
)
_TITLED = re.compile(rf"({_FILLER})*({_TOTAL})({_FILLER}|{_TOTAL})*")


def sums_of(evidence: Evidence, hidden: FloatArray, taken: Collection[int]) -> list[int]:
    """The features that are exact sums of the columns `hidden` (n, h) and any others."""
    known, count = ~np.isnan(hidden).all(axis=1), hidden.shape[1]
    numbers = [
        j
        for j, column in enumerate(evidence.columns)
        if column.is_numeric and j not in taken
        if j < evidence.feature_count or not rescaled(evidence.codes[:, j], hidden[:, 0])
    ]
    candidates = [count + at for at, j in enumerate(numbers) if j < evidence.feature_count]
    every = np.hstack([hidden, evidence.codes[:, numbers]])[known]
    return [numbers[at - count] for at in find_sums(every, count, candidates)]


def holders_of(
    evidence: Evidence, y: FloatArray, taken: Collection[int], *, by_header: bool
) -> dict[int, bool]:
    """The features that explain the others away, each with whether its header had to decide."""
    columns, codes = evidence.columns, evidence.codes
    goal = standard_ranks(y[:, None])[:, 0]
    closeness = np.abs(goal @ evidence.ranks) / len(y)
    for j in (j for j, column in enumerate(columns) if not column.is_ranked):
        levels = np.unique(np.nan_to_num(codes[:, j], nan=-1), return_inverse=True)[1]
        explained = np.sum(np.bincount(levels, goal) ** 2 / np.bincount(levels)) - levels.max()
        closeness[j] = np.sqrt(max(explained, 0) / len(y))
    order = [j for j in np.argsort(closeness).tolist() if j not in taken]
    suspects = [j for j in order if j < evidence.feature_count and closeness[j] > LEAST_CORRELATION]
    suspects = suspects[-MAX_SUSPECTS:]

    def sign_of(j: int, among: Iterable[int]) -> str | None:
        marks = [k for k in among if k != j and k not in likely and columns[k].has_order]
        sign = explains_away(codes[:, j], y, codes[:, marks], is_ranked=columns[j].is_ranked)
        is_titled = by_header and _TITLED.fullmatch(plain_words(columns[j].name))
        return sign if sign == "proof" or is_titled else None

    # Totals hide each other, so each first meets only the columns that are further from y.
    likely: list[int] = []
    for j in suspects:
        likely += [j] if sign_of(j, order[: order.index(j)]) else []
    return {j: sign == "hint" for j in suspects if (sign := sign_of(j, order))}
