"""The warnings that a prediction can carry. None quotes a cell, so one serves many rows."""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.predictors.inference.prediction import PredictionWarning
from app.predictors.inputs.features import Feature
from app.tables.wording import counted

# A warning and the rows that it applies to.
Caution = tuple[IntArray, PredictionWarning]

NO_SKILL = PredictionWarning(
    code="no_better_than_baseline",
    message="On held-out rows this model was not clearly better than giving every row the "
    "same answer. Don't base decisions on it.",
)

# For one row. A warning for every cell of a wide table would be a hundred times its size.
MAX_CELL_WARNINGS = 20
MORE_WARNINGS = PredictionWarning(
    code="more_warnings",
    message=f"More than {MAX_CELL_WARNINGS} of this row's values are missing or unlike any in "
    "training. Only the first are named.",
)


def no_interval(coverage: float, rows: int) -> PredictionWarning:
    return PredictionWarning(
        code="no_interval",
        message=f"{counted(rows, 'held-out row')} can't vouch for a coverage of {coverage:g}. "
        f"Ask for {np.floor(1e4 * rows / (rows + 1)) / 1e4:g} or less, or train on more rows.",
    )


def cell_cautions(features: Sequence[Feature], codes: FloatArray, odd: BoolArray) -> list[Caution]:
    """Warnings for the `odd` cells (m, f): blank, or unlike any in training."""
    rows, columns = np.divmod(np.flatnonzero(odd), len(features))
    blank = np.isnan(codes[rows, columns])
    # One kind for each warning: a feature's blanks, then its unfamiliar values.
    kinds = 2 * columns + ~blank
    if blank.any():
        news = ~blank | np.array([not feature.missing for feature in features])[columns]
        rows, kinds = rows[news], kinds[news]
    overflow: list[Caution] = []
    if len(features) > MAX_CELL_WARNINGS:
        place = np.arange(len(rows)) - np.searchsorted(rows, rows)
        if (crowded := rows[place == MAX_CELL_WARNINGS]).size:
            overflow = [(crowded, MORE_WARNINGS)]
            rows, kinds = rows[place < MAX_CELL_WARNINGS], kinds[place < MAX_CELL_WARNINGS]
    rows = rows[kinds.argsort(kind="stable")]
    cautions, start = [], 0
    for kind, count in enumerate(np.bincount(kinds).tolist()):
        if count:
            word = _unfamiliar if kind % 2 else _missing
            cautions.append((rows[start : start + count], word(features[kind // 2])))
            start += count
    return cautions + overflow


def gap_cautions(
    features: Sequence[Feature], leaned_on: BoolArray, widened: BoolArray, *, classes: bool
) -> list[Caution]:
    """Warnings for the `widened` rows (m,), naming the `leaned_on` features (m, f) they lack."""
    effect = "the probabilities are less sure" if classes else "the interval is wider"

    def caution(rows: BoolArray, cause: str) -> Caution:
        message = (
            f"{cause}, so {effect}. A version trained with `for_dataset` on the columns that are "
            "known will do better."
        )
        return np.flatnonzero(rows), {"code": "less_certain", "message": message}

    cautions = [
        caution(leaned_on[:, j], f"The model leans on {features[j].name!r} and has no value for it")
        for j in np.flatnonzero(leaned_on.any(axis=0)).tolist()
    ]
    if (together := widened & ~leaned_on.any(axis=1)).any():
        cautions.append(caution(together, "Several features have no value"))
    return cautions


def _missing(feature: Feature) -> PredictionWarning:
    message = f"{feature.name!r} is missing, which it never was in training."
    return {"code": "missing_value", "message": message}


def _unfamiliar(feature: Feature) -> PredictionWarning:
    if feature.type == "category":
        message = f"{feature.name!r} has a value not seen in training, which counts as missing."
        return {"code": "unseen_category", "message": message}
    low, high = feature.bounds
    message = (
        f"{feature.name!r} is outside the training range, {low:g} to {high:g}, "
        "so the error may be larger than stated."
    )
    return {"code": "out_of_range", "message": message}
