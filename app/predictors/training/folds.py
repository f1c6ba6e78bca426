"""The folds that a request asks for, or that the rows' groups and time order call for."""

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.validation.splitting import Fold, by_cohort, last_rows, stratified_group_k_fold
from app.infra.errors import InvalidInputError
from app.predictors.training.grouping import Grouping
from app.predictors.training.spec import TrainingSpec, Validation
from app.predictors.training.timing import Timing

USUAL_FOLDS, MOST_USUAL_FOLDS = 5, 15
# Rows times folds. Under this, further folds cost a second or two.
CHEAP_ROW_FOLDS = 1200


def make_folds(
    spec: TrainingSpec, y: FloatArray, grouping: Grouping, timing: Timing | None
) -> tuple[list[Fold], Validation]:
    """The folds, as indices into y, and how the version describes them."""
    asked, groups = spec.validation, grouping.groups
    together = grouping.columns[-1] if grouping.columns else None
    if timing is not None and (folds := _forward(spec, timing.blocks, groups)):
        return folds, Validation(by_cohort=timing.column, keep_together=together)
    if asked.last_rows is not None:
        folds = last_rows(len(y), asked.last_rows, groups)
        return folds, Validation(last_rows=asked.last_rows, keep_together=together)
    count = asked.folds or _usual_folds(spec, y)
    folds = stratified_group_k_fold(y, count, groups, np.random.default_rng(spec.seed))
    return folds, Validation(folds=len(folds), keep_together=together)


def _forward(spec: TrainingSpec, blocks: IntArray, groups: IntArray | None) -> list[Fold]:
    """None if the same people fill every period, which leaves too few rows to learn from."""
    if spec.validation.by_cohort or spec.time_column:
        return by_cohort(blocks, groups)
    try:
        folds = by_cohort(blocks, groups)
    except InvalidInputError:
        return []
    return folds if len(folds[-1].train) > np.sum(blocks < blocks.max()) / 2 else []


def _usual_folds(spec: TrainingSpec, y: FloatArray) -> int:
    """A small table misses a fifth of its rows badly, so five folds would overstate its error.

    Classes keep five: their loss moves little with the rows, and rare ones need large folds.
    """
    if y.shape[1] > 1 or spec.effort == "fast":
        return USUAL_FOLDS
    return min(max(CHEAP_ROW_FOLDS // len(y), USUAL_FOLDS), MOST_USUAL_FOLDS)
