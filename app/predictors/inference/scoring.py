"""Predictions for a whole table, as columns. A bad row gets its own error and the rest go on."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.contract import Progress, no_progress
from app.infra.errors import InvalidInputError
from app.infra.messages.fields import as_notice
from app.infra.messages.message import Message, from_stored, to_stored
from app.infra.messages.wording import word
from app.predictors.inference.predictor import DEFAULT_COVERAGE, Predictor, Scores
from app.predictors.inference.warnings import Caution
from app.predictors.inputs.alignment import FeatureLayout, locate_in_table
from app.predictors.inputs.extraction import Faults, read_codes
from app.predictors.inputs.target import Target
from app.tables.headers import HeaderMatch
from app.tables.table import Table

TOP_REASONS = 3
PROBABILITY = "probability:"
# Multiply-adds between two reports of progress.
STEP_COST = 2_000_000_000
MAX_STEP_ROWS = 50_000


@dataclass(frozen=True)
class ScoredTable:
    """One row for each of the table's, in order.

    The columns are `value`; `low` and `high`, or one `probability:CLASS` each; with `explain`,
    `reason_N` (a feature) and `reason_N_amount`; then `warnings` (a list) and `error`, null where
    there is none. These two hold messages in their stored form, until `in_words` words them.
    """

    frame: pl.DataFrame
    match: HeaderMatch


def score_table(
    predictor: Predictor,
    table: Table,
    *,
    columns: Mapping[str, str] | None = None,
    coverage: float = DEFAULT_COVERAGE,
    explain: bool = False,
    progress: Progress = no_progress,
    check: Callable[[FloatArray], None] = lambda codes: None,
) -> ScoredTable:
    """Raises InvalidInputError if a feature is absent or wholly empty.

    `check` sees the codes of the readable rows before any is scored, and may refuse them.
    """
    layout = locate_in_table(table.names, predictor.features, predictor.reader.id_names, columns)
    codes, faults = read_filled_codes(table, layout)
    check(np.delete(codes, list(faults), axis=0) if faults else codes)
    cost = predictor.explain_cost if explain else predictor.cost
    step = min(max(STEP_COST // max(cost, 1), 1), MAX_STEP_ROWS)
    parts = []
    for start in range(0, len(codes), step):
        parts.append(_answers(predictor, codes[start : start + step], coverage, explain))
        progress(min(1.0, (start + step) / len(codes)))
    errors = _spread(len(codes), np.array([*faults]), _stored(faults.values()))
    frame = pl.concat(parts).select(pl.when(errors.is_null()).then(pl.all()).name.keep())
    return ScoredTable(frame.with_columns(errors.alias("error")), layout.match)


def read_filled_codes(table: Table, layout: FeatureLayout) -> tuple[FloatArray, Faults]:
    """The codes, unless a feature that training relied on is wholly empty."""
    codes, faults = read_codes(table, layout.places)
    unfilled = np.asarray(np.isnan(codes).all(axis=0))
    empty = [
        feature.name
        for (feature, _, _), blank in zip(layout.places, unfilled, strict=True)
        if blank and not feature.is_mostly_blank
    ]
    # A lone row's bad cell is that row's error.
    if empty and len(faults) < len(codes):
        raise InvalidInputError("empty_feature", columns=empty)
    return codes, faults


def in_words(scored: pl.DataFrame) -> pl.DataFrame:
    """A `ScoredTable`'s frame, with a code and a message for each warning, and text for errors."""

    def each_once(stored: pl.Series, show: Callable[[Message], object], dtype: Any) -> pl.Expr:
        distinct = stored.drop_nulls().unique()
        shown = pl.Series([show(from_stored(json.loads(each))) for each in distinct], dtype=dtype)
        return pl.element().replace_strict(distinct, shown, default=None, return_dtype=dtype)

    notice = pl.Struct({"code": pl.String, "message": pl.String})
    warnings = each_once(scored["warnings"].explode(), as_notice, notice)
    errors = scored["error"].implode().list.eval(each_once(scored["error"], word, pl.String))
    return scored.with_columns(pl.col("warnings").list.eval(warnings), error=errors[0])


def answer_columns(target: Target, outputs: FloatArray) -> dict[str, pl.Series]:
    """`value` and, for classes, one `probability:CLASS` each."""
    if not target.classes:
        return {"value": pl.Series(outputs[:, 0])}
    value = pl.Series(target.classes).gather(target.decide(outputs))
    pairs = zip(target.classes, outputs.T, strict=True)
    return {"value": value} | {PROBABILITY + label: pl.Series(column) for label, column in pairs}


def _stored(messages: Iterable[Message]) -> pl.Series:
    return pl.Series([json.dumps(to_stored(each)) for each in messages], dtype=pl.String)


def _answers(
    predictor: Predictor, codes: FloatArray, coverage: float, explain: bool
) -> pl.DataFrame:
    codes = np.ascontiguousarray(codes)
    scores = predictor.score(codes, coverage)
    answers = answer_columns(predictor.target, scores.outputs)
    if scores.intervals is not None:
        low, high = (pl.Series(bound, nan_to_null=True) for bound in scores.intervals.T)
        answers |= {"low": low, "high": high}
    if explain:
        answers |= _top_reasons(predictor, codes, scores)
    return pl.DataFrame(answers | {"warnings": _warnings(len(codes), scores.cautions)})


def _top_reasons(predictor: Predictor, codes: FloatArray, scores: Scores) -> dict[str, pl.Series]:
    contributions = predictor.explain(codes, scores).contributions
    names = pl.Series([feature.name for feature in predictor.features])
    largest = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :TOP_REASONS]
    reasons = {}
    for place, chosen in enumerate(largest.T, start=1):
        reasons[f"reason_{place}"] = names.gather(chosen)
        reasons[f"reason_{place}_amount"] = pl.Series(contributions[np.arange(len(codes)), chosen])
    return reasons


def _warnings(count: int, cautions: Sequence[Caution]) -> pl.Series:
    kinds = _stored(warning for _, warning in cautions)
    which = np.repeat(np.arange(len(cautions)), [len(rows) for rows, _ in cautions])
    rows = np.concatenate([np.empty(0, dtype=np.int64), *(rows for rows, _ in cautions)])
    by_row = pl.DataFrame({"row": rows, "warning": kinds.gather(which)}).group_by("row").all()
    return _spread(count, by_row["row"].to_numpy(), by_row["warning"])


def _spread(count: int, rows: IntArray, values: pl.Series) -> pl.Series:
    """A column with `values` at `rows`, and null elsewhere."""
    places = np.full(count, len(values))
    places[rows.astype(np.int64)] = np.arange(len(values))
    return values.extend_constant(None, 1).gather(places)
