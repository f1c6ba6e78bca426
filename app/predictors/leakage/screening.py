"""Runs the checks for leaks on a sample, and says what was left out and why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.engine.estimator import BoolArray, FloatArray, IntArray
from app.notices import Notice
from app.predictors.candidates import no_features
from app.predictors.features import Feature
from app.predictors.leakage.copies import FEW_ROWS, MAX_BANDS, looks_up, rescaled, same_order
from app.predictors.leakage.formulas import Parts
from app.predictors.leakage.titles import (
    families_of,
    goes_with,
    is_nearly_made_of,
    titled_course_total,
    titled_total,
)
from app.predictors.leakage.totals import find_terms, find_totals, is_sum_of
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
# From this many rows, even close marks don't split the classes alike by luck.
MANY_ROWS = 100
MAX_SCORES_TRIED = 4

# A feature's index, and the code and reason of its exclusion.
_Leaks = dict[int, tuple[str, str]]


@dataclass(frozen=True)
class _Evidence:
    """The rows that the checks look at."""

    target: str
    features: Sequence[Feature]
    codes: FloatArray  # (n, f)
    # Number columns that are not features: a total may be made of them all the same.
    others: dict[str, FloatArray]
    titled: list[int]  # features whose headers say that they are totals


def screen(table: Table, plan: Plan, sample: Sample) -> Sample:
    """Drop the features that give the target away. Named ones, and a sole one, stay."""
    features, name = sample.features, sample.target.name
    if len(features) == 1:
        return sample
    rows = _some_rows(sample)
    evidence = _gather(table, sample, rows)
    if sample.scores is None:
        two = len(sample.target.classes) == 2
        leaks, notices = _class_leaks(
            evidence, sample.actual[rows], ordered=two or plan.target.ordered
        )
    else:
        passed = sample.actual[rows] if sample.target.classes else None
        leaks, notices = _score_leaks(evidence, sample.scores[rows], passed)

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
    if sample.scores is not None:
        notices = _arithmetic(evidence, kept, sample.scores[rows]) + notices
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


def _gather(table: Table, sample: Sample, rows: IntArray) -> _Evidence:
    features, target = sample.features, sample.target.name
    taken = {target, *(feature.name for feature in features)}
    others = {}
    for column in table.columns:
        if column.type == "number" and column.name not in taken:
            values = table.frame[column.name].gather(sample.rows[rows]).to_numpy()
            others[column.name] = np.where(np.abs(values) <= LARGEST_NUMBER, values, np.nan)
    # Only a table built from a roster has roles, and its averages never hold the target.
    from_roster = any(column.role for column in table.columns)
    titled = [
        j
        for j, feature in enumerate(features)
        if (feature.ordered or not feature.levels) and titled_total(feature.name, target)
    ]
    return _Evidence(target, features, sample.codes[rows], others, [] if from_roster else titled)


def _score_leaks(
    evidence: _Evidence, y: FloatArray, passed: FloatArray | None
) -> tuple[_Leaks, list[Notice]]:
    copies = _copies(evidence, y)
    if passed is not None:
        # The score is known, so a mark that is no copy of it splits pass from fail on merit.
        splits = _copies(evidence, passed, classes=True)
        copies += [j for j in splits if not _is_mark(evidence, j, passed)]
    leaks = _determining(evidence, copies)
    leaks |= _totals(evidence, y, leaks)
    by_header, notices = _judge_titled(evidence, y, leaks, classes=False)
    return leaks | by_header, notices


def _class_leaks(
    evidence: _Evidence, y: FloatArray, *, ordered: bool
) -> tuple[_Leaks, list[Notice]]:
    """Behind a class such as `passed` there may be a score, and totals are computed from that."""
    features, codes = evidence.features, evidence.codes
    copies = _copies(evidence, y, ordered=ordered, classes=True)
    leaks = _determining(evidence, copies)
    marks = [j for j in copies if _is_mark(evidence, j, y)]
    if not marks:
        by_header, notices = _judge_titled(evidence, y, leaks, classes=True)
        return leaks | by_header, notices

    # In a small class a total may split the classes too. The score is the one that has totals.
    flags = {j: leaks[j] for j in copies if j not in marks}
    marks.sort(key=lambda j: (j in evidence.titled, -len(np.unique(codes[:, j]))))
    tried = [(j, _totals(evidence, codes[:, j], [j, *flags])) for j in marks[:MAX_SCORES_TRIED]]
    score, totals = max(tried, key=lambda pair: len(pair[1]))
    rivals = _unlike(codes, [j for j in marks if j not in totals and j not in evidence.titled])
    # Classes are cut from one score. If several marks split them alike, it is easily done.
    enough = 2 if len(y) < FEW_ROWS else 3 if len(y) < MANY_ROWS else np.inf
    nothing_else = len(rivals) > 1 and len(leaks | totals) == len(features)
    if not totals and (len(rivals) >= enough or nothing_else):
        kept = [j for j in marks if j not in evidence.titled]
        message = (
            f"{listed([features[j].name for j in kept])} each split the classes of "
            f"{evidence.target!r}, as close marks can by chance, so they stayed. If the class is "
            "set by one of them, name it in `exclude`."
        )
        leaks = {j: why for j, why in leaks.items() if j not in kept}
        return leaks, [Notice(code="possible_leak", message=message)]
    leaks = totals | leaks
    by_header, notices = _judge_titled(evidence, codes[:, score], leaks, classes=False)
    leaks |= by_header
    kept = [j for j in range(len(features)) if j not in leaks]
    return leaks, _arithmetic(evidence, kept, codes[:, score]) + notices


def _determining(evidence: _Evidence, copies: Sequence[int]) -> _Leaks:
    reason = f"It is a copy of {evidence.target!r}, or alone determines it."
    return dict.fromkeys(copies, ("determines_target", reason))


def _is_mark(evidence: _Evidence, j: int, classes: FloatArray) -> bool:
    """A number that varies within every class, unlike a flag, credits earned or a resit mark."""
    x = evidence.codes[:, j]
    within = [x[(classes == each) & ~np.isnan(x)] for each in np.unique(classes)]
    if evidence.features[j].levels or any(len(each) == 0 for each in within):
        return False
    varies = all(len(each) < 5 or np.ptp(each) > 0 for each in within)
    return varies and len(np.unique(np.concatenate(within))) > MAX_BANDS


def _unlike(codes: FloatArray, columns: Sequence[int]) -> list[int]:
    """The columns, less those that are an earlier one on another scale."""
    kept: list[int] = []
    for j in columns:
        if not any(rescaled(codes[:, k], codes[:, j]) for k in kept[:MAX_SCORES_TRIED]):
            kept.append(j)
    return kept


def _copies(
    evidence: _Evidence,
    y: FloatArray,
    *,
    ordered: bool = True,
    classes: bool = False,
    by_blanks: bool = True,
) -> list[int]:
    features, codes = evidence.features, evidence.codes
    limit = np.log(CHANCE / len(features))

    def is_copy(feature: Feature, x: FloatArray) -> bool:
        chances = [
            same_order(x, y, x_ordered=feature.ordered or not feature.levels, y_ordered=ordered)
        ]
        if classes:
            chances += [looks_up(x, y), looks_up(y, x)]
        if by_blanks and (blank := np.isnan(x)).any() and not blank.all():
            # A resit mark is blank exactly for those who passed. Work that was never handed in
            # is blank for the lowest scorers, but as a cause.
            lowest = not classes and y[blank].mean() < y.mean()
            chances.append(
                same_order(1.0 * blank, y, x_ordered=True, y_ordered=ordered, causes=lowest)
            )
        return min(chances) < limit or (not classes and not feature.levels and rescaled(x, y))

    return [j for j, feature in enumerate(features) if is_copy(feature, codes[:, j])]


def _parts(
    evidence: _Evidence, y: FloatArray, leaks: Collection[int]
) -> tuple[list[int], Parts, BoolArray]:
    """Number features that are no leaks; y, those and other numbers; and the rows that have y."""
    features, known = evidence.features, ~np.isnan(y)
    numbers = [
        j
        for j, feature in enumerate(features)
        if not feature.levels and j not in leaks and not rescaled(evidence.codes[:, j], y)
    ]
    others = {name: x for name, x in evidence.others.items() if not rescaled(x, y)}
    values = np.column_stack([y, evidence.codes[:, numbers], *others.values()])
    headers = [evidence.target, *(features[j].name for j in numbers), *others]
    return numbers, Parts.of(values[known], families_of(headers)), known


def _totals(evidence: _Evidence, y: FloatArray, leaks: Collection[int]) -> _Leaks:
    """The totals that include y, and the letters and ranks of those totals."""
    numbers, parts, _ = _parts(evidence, y, leaks)
    suspects = np.zeros(len(parts.steps), dtype=np.bool_)
    suspects[1 : len(numbers) + 1] = np.isin(numbers, evidence.titled)
    totals = [numbers[j - 1] for j in find_totals(parts, suspects) if j <= len(numbers)]
    origin = f"a total computed from {evidence.target!r}"
    found = dict.fromkeys(totals, ("total", f"It is {origin}."))
    for total in totals[:8]:
        reason = f"It is a copy of {evidence.features[total].name!r}, {origin}."
        for j in _copies(evidence, evidence.codes[:, total], by_blanks=False):
            if j not in leaks:
                found.setdefault(j, ("total", reason))
    return found


def _judge_titled(
    evidence: _Evidence, y: FloatArray, leaks: Collection[int], *, classes: bool
) -> tuple[_Leaks, list[Notice]]:
    """Columns that are titled as totals, though the numbers proved no sum that includes y."""
    titled = [j for j in evidence.titled if j not in leaks]
    if not titled:
        return {}, []
    _, parts, known = _parts(evidence, y, [*leaks, *titled])
    parts = parts.only(np.flatnonzero(parts.families[1:] >= 0) + 1)
    blank = np.isnan(parts.values)
    complete = ~blank[:, blank.mean(axis=0) < 0.5].any(axis=1)
    too_few = complete.sum() < 2 * len(parts.steps) + 10
    found: _Leaks = {}
    doubtful = []
    for j in titled:
        x, name = evidence.codes[known, j], evidence.features[j].name
        about_marks = titled_course_total(name)
        if (classes and not about_marks) or not goes_with(x, y[known]) or is_sum_of(x, parts):
            continue
        if too_few:
            why = f"rows are too few to check if {evidence.target!r} is in it"
        elif about_marks and is_nearly_made_of(x, y[known], parts.values, classes=classes):
            why = f"it follows {evidence.target!r} more closely than the other columns explain"
        else:
            doubtful += [name] * about_marks
            continue
        found[j] = "total_by_header", f"Its header says it is a total, and {why}."
    notices = []
    if found:
        names = listed([evidence.features[j].name for j in found])
        why = "there are too few complete rows to check" if too_few else "the numbers only hint at"
        message = f"Judged {names} by header: {why} the sums."
        notices.append(Notice(code="judged_by_header", message=message))
    if doubtful:
        message = (
            f"{listed(doubtful)}: the header suggests a total, but the numbers don't show "
            f"{evidence.target!r} in it, so it stayed. If it is known only after the target, name "
            "it in `exclude`."
        )
        notices.append(Notice(code="possible_leak", message=message))
    return found, notices


def _counts_up(values: FloatArray) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _arithmetic(evidence: _Evidence, kept: Sequence[int], y: FloatArray) -> list[Notice]:
    numbers = [j for j in kept if evidence.features[j].type == "number"]
    if len(numbers) < 2 or not (terms := find_terms(y, evidence.codes[:, numbers])):
        return []
    message = (
        f"This model is doing arithmetic, not predicting: {evidence.target!r} is computed from "
        f"{listed([evidence.features[numbers[j]].name for j in terms])}. To predict it early, "
        "leave out the parts that come last with `exclude` or `for_dataset`."
    )
    return [Notice(code="target_is_arithmetic", message=message)]
