"""Leaves out the features that won't mean the same when predicting, and says why."""

from collections.abc import Collection, Sequence

import numpy as np

from app.engine.arrays import FloatArray
from app.infra.messages.message import Message
from app.predictors.training.planning import Plan
from app.predictors.training.screening.copies import (
    FEW_ROWS,
    MAX_BANDS,
    copies_of,
    copies_within_groups,
    rescaled,
)
from app.predictors.training.screening.evidence import Evidence, gather
from app.predictors.training.screening.sums import find_terms
from app.predictors.training.screening.this_term import read_this_term, running_totals
from app.predictors.training.screening.totals import holders_of, sums_of
from app.predictors.training.training_set import TrainingSet
from app.tables.table import Table

# From this many rows, even close marks don't split the classes alike by luck.
MANY_ROWS = 100
MAX_SCORES_TRIED = 4
MAX_TOTALS_COPIED = 8
_COMES_LATER = ("not_in_for_dataset", "not_known")

# By a feature's index, why it is left out.
_Leaks = dict[int, Message]


def screen(table: Table, plan: Plan, data: TrainingSet, future: Table | None) -> TrainingSet:
    """Features that the request names stay, unless `for_dataset` speaks against them."""
    names, target = [feature.name for feature in data.features], data.target.name
    search = _Search(table, plan, data, by_header=future is None and not plan.spec.known_columns)
    leaks = search.target_leaks()
    if kept := [names[j] for j in sorted(leaks) if names[j] in plan.selection.named]:
        data = data.noting(Message("leak_kept", columns=kept, target=target))
    unready = search.unready(future, leaks)
    leaks = {j: why for j, why in leaks.items() if names[j] not in kept}
    unready = {j: why for j, why in unready.items() if names[j] not in plan.selection.included}
    for id, found in (("not_ready_excluded", unready.keys() - leaks), ("leaks_excluded", leaks)):
        if columns := [names[j] for j in sorted(found)]:
            data = data.noting(Message(id, columns=columns, target=target))
    gone = unready | leaks
    counters = [j for j, x in enumerate(data.codes.T) if x[0] in (0, 1) and (np.diff(x) == 1).all()]
    if len(counters) + len(gone) < len(names):
        gone |= {j: Message("id.counter") for j in counters if names[j] not in plan.selection.named}
    return data.without(gone).noting(*search.arithmetic(gone))


class _Search:
    def __init__(self, table: Table, plan: Plan, data: TrainingSet, *, by_header: bool) -> None:
        self.data, self.plan, self.target = data, plan, data.target.name
        self.evidence = evidence = gather(table, data)
        self.actual = data.actual[evidence.rows]
        self.score = None if data.scores is None else data.scores[evidence.rows]
        # Only a table built from a roster has roles, and its averages never hold the target.
        self.by_header = by_header and not any(column.role for column in table.columns)

    def target_leaks(self) -> _Leaks:
        evidence, why = self.evidence, Message("determines_target", target=self.target)
        splits = []
        if classes := self.data.target.classes:
            ordered = len(classes) == 2 or self.plan.target.ordered
            splits = copies_of(evidence, self.actual, ordered=ordered, classes=True)
        marks = [j for j in splits if _is_mark(evidence, j, self.actual)]
        copies = [j for j in splits if j not in marks]
        if self.score is None and marks:
            copies += self._scores_behind(marks, copies)
        if self.score is not None:
            # A mark that is no copy of the score splits pass from fail on merit.
            copies += self._copies(self.score)
        if evidence.feature_count == 1:
            copies = []  # With nothing else to learn from, it is in doubt instead.
        leaks = dict.fromkeys(copies, why)
        return self._totals(self.score, leaks) | leaks

    def unready(self, future: Table | None, leaks: _Leaks) -> _Leaks:
        """Features on another footing this term, and those made of columns that come later."""
        found: _Leaks = {}
        evidence, running = self.evidence, []
        if future is not None:
            now, found = read_this_term(self.data, future)
            y = self.actual if self.score is None else self.score
            running = running_totals(evidence, now, y, {*leaks, *found})
        absent = {each.column for each in self.data.excluded if each.code in _COMES_LATER}
        later = [j for j, c in enumerate(evidence.columns) if c.name in absent]
        later += [j for j, why in found.items() if why.code in _COMES_LATER]
        if later := [j for j in later if evidence.columns[j].is_numeric and j not in leaks]:
            running += sums_of(evidence, evidence.codes[:, later], {*leaks, *later})
        for k in running[:MAX_TOTALS_COPIED]:
            running += self._copies(evidence.codes[:, k])
        return found | dict.fromkeys(running, Message("running_total"))

    def arithmetic(self, gone: Collection[int]) -> list[Message]:
        features = self.data.features
        numbers = [j for j, feature in enumerate(features) if feature.is_numeric and j not in gone]
        if self.score is None or len(numbers) < 2:
            return []
        places = find_terms(self.score, self.evidence.codes[:, numbers])
        terms = [features[numbers[at]].name for at in places]
        return [Message("target_is_arithmetic", target=self.target, columns=terms)] if terms else []

    def _scores_behind(self, marks: Sequence[int], flags: Sequence[int]) -> list[int]:
        """Of marks that each split the classes, those to leave out. One of them is the score."""
        codes, n = self.evidence.codes, len(self.actual)
        # In a small class a total may split the classes too. The score is the one that has totals.
        tried = {j: self._totals(codes[:, j], [j, *flags]) for j in marks[:MAX_SCORES_TRIED]}
        best = max(tried, key=lambda j: len(tried[j]))
        rivals = [j for j in marks if not rescaled(codes[:, best], codes[:, j]) and j != best]
        # Classes are cut from one score. If several marks split them alike, it is easily done.
        enough = 1 if n < FEW_ROWS else 2 if n < MANY_ROWS else np.inf
        is_all = len(marks) + len(flags) == self.evidence.feature_count
        if not tried[best] and (len(rivals) >= enough or (rivals and is_all)):
            return []
        self.score = codes[:, best]
        return [j for j in marks if j not in tried[best]]

    def _totals(self, score: FloatArray | None, leaks: Collection[int]) -> _Leaks:
        """The totals that hold the score or else the classes, with their letters and ranks."""
        evidence = self.evidence
        sums = [] if score is None else sums_of(evidence, score[:, None], leaks)
        found = dict.fromkeys(sums, Message("total", target=self.target))
        y = _class_order(evidence, self.actual) if score is None else score
        holders = holders_of(evidence, y, {*leaks, *found}, by_header=self.by_header)
        for j, by_header in holders.items():
            id = "total_by_header" if by_header else "total.nearly"
            found[j] = Message(id, target=self.target)
        for k in list(found)[:MAX_TOTALS_COPIED]:
            why = Message("total.copy", total=evidence.columns[k].name, target=self.target)
            found = dict.fromkeys(self._copies(evidence.codes[:, k]), why) | found
        return {j: why for j, why in found.items() if j not in leaks}

    def _copies(self, y: FloatArray) -> list[int]:
        return copies_of(self.evidence, y) + copies_within_groups(self.evidence, y)


def _is_mark(evidence: Evidence, j: int, classes: FloatArray) -> bool:
    """A number that varies within every class, unlike a flag, credits earned or a resit mark."""
    x = evidence.codes[:, j]
    within = [x[(classes == each) & ~np.isnan(x)] for each in np.unique(classes)]
    if not evidence.columns[j].is_numeric or any(len(each) == 0 for each in within):
        return False
    varies = all(len(each) < 5 or np.ptp(each) > 0 for each in within)
    return varies and len(np.unique(np.concatenate(within))) > MAX_BANDS


def _class_order(evidence: Evidence, classes: FloatArray) -> FloatArray:
    """Each class as its mean of the column that tells them apart best, which a score would be."""
    codes = np.unique(classes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    means = np.eye(len(sizes))[codes].T @ evidence.ranks / sizes[:, None]
    return np.asarray(means[codes, (sizes @ means**2).argmax()])
