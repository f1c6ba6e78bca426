"""Runs the checks for leaks on a sample, and says what was left out and why."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.engine.estimator import FloatArray, IntArray
from app.notices import Notice
from app.predictors.candidates import no_features
from app.predictors.features import Feature
from app.predictors.headers import words_of
from app.predictors.leakage.copies import looks_up, rescaled, same_order
from app.predictors.leakage.totals import find_terms, find_totals
from app.predictors.planning import Plan
from app.predictors.report import Exclusion
from app.predictors.sample import Sample
from app.predictors.spec import LARGEST_NUMBER
from app.tables.table import Table
from app.tables.wording import listed

# An exact rule shows in this many rows as well as in a million.
MAX_ROWS = 600
# The accepted chance that any of a table's honest columns lines up with the target by luck.
CHANCE = 0.01

_TOTAL = re.compile(
    r"\b(total|overall|sum|average|avg|weighted|rank|(current|final) (score|points|grade))\b"
    r"|总评|總評|总分|總分|总成绩|合计|综合|平均|排名|名次"
)
_EARLIER = re.compile(r"\b(prior|previous|prev|last|entry|admission)\b|上学|入学|高考|中考")

# A feature's index, and the code and reason of its exclusion.
_Leaks = dict[int, tuple[str, str]]


def screen(table: Table, plan: Plan, sample: Sample) -> Sample:
    """Drop the features that give the target away. Named ones, and a sole one, stay."""
    if len(sample.features) == 1 and plan.candidates.named:
        return sample
    rows = _some_rows(sample)
    features, codes, name = sample.features, sample.codes[rows], sample.target.name
    numeric = sample.scores is not None or plan.target.type == "number"
    ordered = sample.scores is not None or (numeric and len(sample.target.classes) == 2)
    y = (sample.actual if sample.scores is None else sample.scores)[rows]
    copies = _copies(
        features, codes, y, ordered=ordered or plan.target.ordered, classes=sample.scores is None
    )
    if sample.scores is not None and sample.target.classes:
        copies += _copies(features, codes, sample.actual[rows], ordered=True, classes=True)
    reason = f"It is a copy of {name!r}, or alone determines it."
    leaks: _Leaks = dict.fromkeys(copies, ("determines_target", reason))

    # Behind a class such as `passed` there may be a score, and totals are computed from that.
    scores = [j for j in copies if features[j].type == "number"]
    if sample.scores is None and scores:
        y = codes[:, max(scores, key=lambda j: len(np.unique(codes[:, j])))]
    notices = []
    if sample.scores is not None or scores:
        known = ~np.isnan(y)
        others = _other_numbers(table, sample, sample.rows[rows][known])
        notices = _add_totals(leaks, name, features, codes[known], others, y[known])
    if len(features) == 1:
        return sample

    names = listed([features[j].name for j in sorted(leaks)])
    if leaks and plan.candidates.named:
        message = (
            f"{names} may give {name!r} away, and stayed because the request names them. If they "
            "are not known before the target is, the metrics are far too good."
        )
        notices, leaks = [Notice(code="leak_kept", message=message)], {}
    elif leaks:
        message = f"Left out {names}: they give {name!r} away. `features` overrides this."
        notices.insert(0, Notice(code="leaks_excluded", message=message))
    if not plan.candidates.named:
        numbering = ("id", "It numbers the rows.")
        counters = [j for j in range(len(features)) if _counts_up(sample.codes[:, j])]
        if len(counters) + len(leaks) < len(features):
            leaks = dict.fromkeys(counters, numbering) | leaks
    excluded = sample.excluded + [
        Exclusion(column=features[j].name, code=code, reason=why)
        for j, (code, why) in sorted(leaks.items())
    ]
    kept = [j for j in range(len(features)) if j not in leaks]
    if not kept:
        raise no_features(excluded[::-1])
    if sample.scores is not None or scores:
        notices = _arithmetic(name, [features[j] for j in kept], codes[:, kept], y) + notices
    return replace(
        sample,
        features=[features[j] for j in kept],
        codes=sample.codes[:, kept] if leaks else sample.codes,
        excluded=excluded,
        notices=notices + sample.notices,
    )


def _some_rows(sample: Sample) -> IntArray:
    """At random, but with enough of every class to judge by."""
    order = np.random.default_rng(0).permutation(len(sample.actual))
    classes = range(len(sample.target.classes))
    rare = [order[sample.actual[order] == index][:30] for index in classes]
    return np.unique(
        np.concatenate([order[: max(MAX_ROWS, min(3 * len(sample.features), 1000))], *rare])
    )


def _copies(
    features: Sequence[Feature], codes: FloatArray, y: FloatArray, *, ordered: bool, classes: bool
) -> list[int]:
    limit = np.log(CHANCE / len(features))

    def is_copy(feature: Feature, x: FloatArray) -> bool:
        chances = [
            same_order(x, y, x_ordered=feature.ordered or not feature.levels, y_ordered=ordered)
        ]
        if classes:
            chances += [looks_up(x, y), looks_up(y, x)]
        if feature.missing:
            # A resit mark is blank exactly for those who passed.
            blank = np.isnan(x).astype(np.float64)
            chances.append(same_order(blank, y, x_ordered=True, y_ordered=ordered, causes=False))
        return min(chances) < limit or (not classes and not feature.levels and rescaled(x, y))

    return [j for j, feature in enumerate(features) if is_copy(feature, codes[:, j])]


def _other_numbers(table: Table, sample: Sample, rows: IntArray) -> FloatArray:
    """Number columns that are not features: a total may be made of them all the same."""
    taken = {sample.target.name, *(feature.name for feature in sample.features)}
    names = [c.name for c in table.columns if c.type == "number" and c.name not in taken]
    columns = [table.frame[name].gather(rows).to_numpy() for name in names]
    values = np.array(columns, dtype=np.float64).reshape(len(names), len(rows)).T
    return np.where(np.abs(values) <= LARGEST_NUMBER, values, np.nan)


def _add_totals(
    leaks: _Leaks,
    target: str,
    features: Sequence[Feature],
    codes: FloatArray,
    others: FloatArray,
    y: FloatArray,
) -> list[Notice]:
    """Add to `leaks` the totals that include y, and the letters and ranks of those totals."""
    numbers = [j for j, f in enumerate(features) if f.type == "number" and j not in leaks]
    others = others[:, [j for j, column in enumerate(others.T) if not rescaled(column, y)]]
    titled = [j for j in numbers if _titled_total(features[j].name) and not _titled_total(target)]
    columns = np.hstack([codes[:, numbers], others])
    suspects = np.isin(np.pad(numbers, (0, others.shape[1]), constant_values=-1), titled)
    totals = (
        [numbers[j] for j in find_totals(y, columns, suspects) if j < len(numbers)]
        if numbers
        else []
    )
    leaks |= dict.fromkeys(totals, ("total", f"It is a total computed from {target!r}."))
    for total in totals[:8]:
        reason = f"It is a copy of {features[total].name!r}, a total computed from {target!r}."
        for j in _copies(features, codes, codes[:, total], ordered=True, classes=False):
            leaks.setdefault(j, ("total", reason))

    doubtful = [j for j in titled if j not in leaks and _goes_with(codes[:, j], y)]
    if not doubtful:
        return []
    names = listed([features[j].name for j in doubtful])
    complete = ~np.isnan(columns[:, np.isnan(columns).mean(axis=0) < 0.5]).any(axis=1)
    if complete.sum() >= 2 * (columns.shape[1] - len(totals)) + 8:
        message = (
            f"{names}: the header suggests a total, but the numbers are no exact sum that includes "
            f"{target!r}, so it stayed. If it is known only after the target, name it in `exclude`."
        )
        return [Notice(code="possible_leak", message=message)]
    reason = f"Its header says it is a total, and rows are too few to check if {target!r} is in it."
    leaks |= dict.fromkeys(doubtful, ("total_by_header", reason))
    message = f"Judged {names} by header alone: there are too few complete rows to check the sums."
    return [Notice(code="judged_by_header", message=message)]


def _titled_total(header: str) -> bool:
    words = words_of(header)
    return bool(_TOTAL.search(words)) and not _EARLIER.search(words)


def _goes_with(x: FloatArray, y: FloatArray) -> bool:
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    varied = len(x) > 2 and min(np.ptp(x), np.ptp(y)) > 0
    return bool(varied and abs(np.corrcoef(x, y)[0, 1]) > 0.2)


def _counts_up(values: FloatArray) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _arithmetic(
    target: str, features: Sequence[Feature], codes: FloatArray, y: FloatArray
) -> list[Notice]:
    numbers = [j for j, feature in enumerate(features) if feature.type == "number"]
    if len(numbers) < 2 or not (terms := find_terms(y, codes[:, numbers])):
        return []
    message = (
        f"This model is doing arithmetic, not predicting: {target!r} is computed from "
        f"{listed([features[numbers[j]].name for j in terms])}. To predict it early, leave out "
        "the parts that come last with `exclude` or `for_dataset`."
    )
    return [Notice(code="target_is_arithmetic", message=message)]
