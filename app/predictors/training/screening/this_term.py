"""What `for_dataset` shows about last term's columns: which are not yet what they will become."""

from collections.abc import Collection

import numpy as np
from scipy.linalg import eigh

from app.engine.arrays import FloatArray
from app.engine.ranks import standard_scores
from app.infra.messages.message import Message
from app.predictors.inputs.alignment import locate_features
from app.predictors.inputs.extraction import read_codes
from app.predictors.training.screening.copies import MANY_LEVELS
from app.predictors.training.screening.evidence import MAX_ROWS, Evidence
from app.predictors.training.training_set import TrainingSet
from app.tables.missing_codes import are_missing_codes
from app.tables.table import Table

# A relation is new if it leaves less than this share of the variance that it left last term.
TIGHTENED = 0.1


def read_this_term(data: TrainingSet, future: Table) -> tuple[FloatArray, dict[int, Message]]:
    """Its codes (m, f), and by index why a feature won't mean the same there."""
    codes = read_codes(future, locate_features(future.names, data.features).places)[0]
    low, high = np.array([feature.bounds for feature in data.features]).T
    codes[are_missing_codes(codes, low, high) & [f.is_numeric for f in data.features]] = np.nan
    footing = data.footing()
    found = footing.differences(data.features, codes)
    for j, (feature, column) in enumerate(zip(data.features, codes.T, strict=True)):
        filled, outside = np.sum(~np.isnan(column)), np.sum((column < low[j]) | (column > high[j]))
        if filled < footing.filled[j] * len(column) / 2:
            found[j] = Message("not_in_for_dataset.few", filled=filled, rows=len(column))
        elif j in found and feature.is_numeric and not np.nan_to_num(column).any():
            found[j] = Message("not_in_for_dataset.zeros")
        elif j not in found and outside > max(0.8 * filled, 4):
            found[j] = Message("other_footing.levels")
    return codes, found


def running_totals(
    evidence: Evidence, now: FloatArray, y: FloatArray, taken: Collection[int]
) -> list[int]:
    """The features that the known marks settle in this term's codes `now`, and didn't last term."""
    now, then, found = now[:MAX_ROWS], evidence.codes, []
    marks = [
        j
        for j in range(evidence.feature_count)
        if evidence.columns[j].is_numeric and j not in taken
        if max(np.isnan(now[:, j]).mean(), np.isnan(then[:, j]).mean()) < 0.3
        if len(np.unique(now[:, j])) >= MANY_LEVELS
    ]
    # Copies of a total would share its weight below. They go with it in any case.
    marks = list({np.nan_to_num(then[:, j]).tobytes(): j for j in marks}.values())
    closeness = np.abs(standard_scores(y[:, None])[:, 0] @ evidence.ranks)
    while len(marks) > 1:
        new, old = (each[:, marks] for each in (now, then))
        new, old = (each[~np.isnan(each).any(axis=1)] for each in (new, old))
        if min(len(new), len(old)) < 2 * len(marks) + 5:
            break
        new, old = ((each - each.mean(axis=0)) / (old.std(axis=0) + 1e-12) for each in (new, old))
        # The small diagonal makes a relation that was exact in both terms count as unchanged.
        ridge = 1e-4 * np.eye(len(marks))
        ratios, relations = eigh(*(each.T @ each / len(each) + ridge for each in (new, old)))
        if ratios[0] > TIGHTENED * (1 - np.sqrt(len(marks) / len(new))) ** 2:
            break
        # A total weighs as much as its parts together, and is the nearer to the target.
        weights = np.abs(relations[:, 0])
        heavy = np.compress(weights > weights.max() / 2, marks).tolist()
        found.append(max(heavy, key=closeness.__getitem__))
        marks.remove(found[-1])
    return found
