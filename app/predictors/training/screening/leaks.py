"""Runs the checks for leaks on a sample, and says what was left out and why."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from app.engine.arrays import FloatArray
from app.infra.messages.message import Message
from app.predictors.quality.report import Exclusion
from app.predictors.training.feature_selection import no_features
from app.predictors.training.planning import Plan
from app.predictors.training.screening.copies import FEW_ROWS, rescaled
from app.predictors.training.screening.evidence import (
    Evidence,
    copies_of,
    gather,
    is_mark,
    parts_of,
    some_rows,
)
from app.predictors.training.screening.titles import (
    goes_with,
    is_nearly_made_of,
    titled_course_total,
)
from app.predictors.training.screening.totals import find_terms, find_totals, is_sum_of
from app.predictors.training.training_set import TrainingSet
from app.tables.table import Table

# From this many rows, even close marks don't split the classes alike by luck.
MANY_ROWS = 100
MAX_SCORES_TRIED = 4

# By a feature's index, why it is left out.
_Leaks = dict[int, Message]


def screen(table: Table, plan: Plan, training_set: TrainingSet) -> TrainingSet:
    """Drop the features that give the target away. Named ones, and a sole one, stay."""
    features, name = training_set.features, training_set.target.name
    if len(features) == 1:
        return training_set
    rows = some_rows(training_set)
    evidence = gather(table, training_set, rows)
    if training_set.scores is None:
        two = len(training_set.target.classes) == 2
        leaks, notices = _class_leaks(
            evidence, training_set.actual[rows], ordered=two or plan.target.ordered
        )
    else:
        passed = training_set.actual[rows] if training_set.target.classes else None
        leaks, notices = _score_leaks(evidence, training_set.scores[rows], passed)

    names = [features[j].name for j in sorted(leaks)]
    if leaks and plan.selection.named:
        notices, leaks = [Message("leak_kept", columns=names, target=name)], {}
    elif leaks:
        notices.insert(0, Message("leaks_excluded", columns=names, target=name))
    if not plan.selection.named:
        numbering = Message("id.counter")
        counters = [j for j in range(len(features)) if _counts_up(training_set.codes[:, j])]
        if len(counters) + len(leaks) < len(features):
            leaks = dict.fromkeys(counters, numbering) | leaks
    excluded = training_set.excluded + [
        Exclusion.of(features[j].name, leaks[j]) for j in sorted(leaks)
    ]
    kept = [j for j in range(len(features)) if j not in leaks]
    if not kept:
        raise no_features(excluded[::-1])
    if training_set.scores is not None:
        notices = _arithmetic(evidence, kept, training_set.scores[rows]) + notices
    return replace(
        training_set,
        features=[features[j] for j in kept],
        codes=training_set.codes[:, kept] if leaks else training_set.codes,
        excluded=excluded,
        notices=notices + training_set.notices,
    )


def _score_leaks(
    evidence: Evidence, y: FloatArray, passed: FloatArray | None
) -> tuple[_Leaks, list[Message]]:
    copies = copies_of(evidence, y)
    if passed is not None:
        # The score is known, so a mark that is no copy of it splits pass from fail on merit.
        splits = copies_of(evidence, passed, classes=True)
        copies += [j for j in splits if not is_mark(evidence, j, passed)]
    leaks = _determining(evidence, copies)
    leaks |= _totals(evidence, y, leaks)
    by_header, notices = _judge_titled(evidence, y, leaks, classes=False)
    return leaks | by_header, notices


def _class_leaks(
    evidence: Evidence, y: FloatArray, *, ordered: bool
) -> tuple[_Leaks, list[Message]]:
    """Behind a class such as `passed` there may be a score, and totals are computed from that."""
    features, codes = evidence.features, evidence.codes
    copies = copies_of(evidence, y, ordered=ordered, classes=True)
    leaks = _determining(evidence, copies)
    marks = [j for j in copies if is_mark(evidence, j, y)]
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
        leaks = {j: why for j, why in leaks.items() if j not in kept}
        return leaks, [
            Message(
                "possible_leak.splits",
                columns=[features[j].name for j in kept],
                target=evidence.target,
            )
        ]
    leaks = totals | leaks
    by_header, notices = _judge_titled(evidence, codes[:, score], leaks, classes=False)
    leaks |= by_header
    kept = [j for j in range(len(features)) if j not in leaks]
    return leaks, _arithmetic(evidence, kept, codes[:, score]) + notices


def _determining(evidence: Evidence, copies: Sequence[int]) -> _Leaks:
    return dict.fromkeys(copies, Message("determines_target", target=evidence.target))


def _unlike(codes: FloatArray, columns: Sequence[int]) -> list[int]:
    """The columns, less those that are an earlier one on another scale."""
    kept: list[int] = []
    for j in columns:
        if not any(rescaled(codes[:, k], codes[:, j]) for k in kept[:MAX_SCORES_TRIED]):
            kept.append(j)
    return kept


def _totals(evidence: Evidence, y: FloatArray, leaks: Collection[int]) -> _Leaks:
    """The totals that include y, and the letters and ranks of those totals."""
    numbers, parts, _ = parts_of(evidence, y, leaks)
    suspects = np.zeros(len(parts.steps), dtype=np.bool_)
    suspects[1 : len(numbers) + 1] = np.isin(numbers, evidence.titled)
    totals = [numbers[j - 1] for j in find_totals(parts, suspects) if j <= len(numbers)]
    found = dict.fromkeys(totals, Message("total", target=evidence.target))
    for total in totals[:8]:
        reason = Message("total.copy", total=evidence.features[total].name, target=evidence.target)
        for j in copies_of(evidence, evidence.codes[:, total], by_blanks=False):
            if j not in leaks:
                found.setdefault(j, reason)
    return found


def _judge_titled(
    evidence: Evidence, y: FloatArray, leaks: Collection[int], *, classes: bool
) -> tuple[_Leaks, list[Message]]:
    """Columns that are titled as totals, though the numbers proved no sum that includes y."""
    titled = [j for j in evidence.titled if j not in leaks]
    if not titled:
        return {}, []
    _, parts, known = parts_of(evidence, y, [*leaks, *titled])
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
            found[j] = Message("total_by_header.few_rows", target=evidence.target)
        elif about_marks and is_nearly_made_of(x, y[known], parts.values, classes=classes):
            found[j] = Message("total_by_header.follows", target=evidence.target)
        else:
            doubtful += [name] * about_marks
    notices = []
    if found:
        id = "judged_by_header.few_rows" if too_few else "judged_by_header.hint"
        notices.append(Message(id, columns=[evidence.features[j].name for j in found]))
    if doubtful:
        notices.append(Message("possible_leak.header", columns=doubtful, target=evidence.target))
    return found, notices


def _counts_up(values: FloatArray) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _arithmetic(evidence: Evidence, kept: Sequence[int], y: FloatArray) -> list[Message]:
    numbers = [j for j in kept if evidence.features[j].is_numeric]
    if len(numbers) < 2 or not (terms := find_terms(y, evidence.codes[:, numbers])):
        return []
    return [
        Message(
            "target_is_arithmetic",
            target=evidence.target,
            columns=[evidence.features[numbers[j]].name for j in terms],
        )
    ]
