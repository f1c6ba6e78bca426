"""From a table and a plan to the rows, target and features that a model learns from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inputs.alignment import Place, locate_features
from app.predictors.inputs.coding import Input
from app.predictors.inputs.extraction import Faults, read_actual, read_column
from app.predictors.inputs.features import UNSEEN, Feature, NumberFeature, feature_of
from app.predictors.inputs.target import FAIL, PASS, Target
from app.predictors.quality.footing import Footing
from app.predictors.quality.report import Exclusion
from app.predictors.training.classes import resolve_classes
from app.predictors.training.feature_selection import no_features
from app.predictors.training.planning import Plan, check_enough_rows, check_scores
from app.tables.cells import LARGEST_NUMBER, UNKNOWN_FORMAT
from app.tables.keys import match_key
from app.tables.row_lists import row_list
from app.tables.table import Table

# More cells than this share are no slips of the keyboard.
_MOST_ABOVE_FULL_MARK = 0.02


@dataclass(frozen=True)
class TrainingSet:
    rows: IntArray  # (n,) indices in the table
    target: Target
    actual: FloatArray  # (n,) values or class indices
    scores: FloatArray | None  # (n,) the target as numbers, before any pass mark
    features: list[Feature]
    codes: FloatArray  # (n, f)
    without_target: int
    excluded: list[Exclusion]
    notices: list[Message]

    def without(self, reasons: Mapping[int, Message]) -> "TrainingSet":
        """Less the features at these indices. Raises `no_features` if none is left."""
        if not reasons:
            return self
        gone = [Exclusion.of(self.features[j].name, reasons[j]) for j in sorted(reasons)]
        kept = [j for j in range(len(self.features)) if j not in reasons]
        if not kept:
            raise no_features(gone + self.excluded)
        features, codes = [self.features[j] for j in kept], self.codes[:, kept]
        return replace(self, features=features, codes=codes, excluded=self.excluded + gone)

    def footing(self) -> Footing:
        y = self.target.matrix(self.actual) if self.scores is None else self.scores[:, None]
        return Footing.of(self.codes, y)

    def noting(self, *notices: Message) -> "TrainingSet":
        return replace(self, notices=[*notices, *self.notices])


def build_training_set(table: Table, plan: Plan) -> TrainingSet:
    spec, name = plan.spec, plan.target.name
    notices: list[Message] = []
    scores = None
    if plan.task == "regression" or spec.pass_mark is not None:
        scores, faults = read_column(table, Place(NumberFeature.named(name), name))
        notices += _unreadable(table, faults)
        labelled = ~np.isnan(scores)
    else:
        labelled = table.frame[name].is_not_null().to_numpy()
    without_target = int((~labelled).sum())
    if without_target:
        notices.append(
            Message("rows_without_target", count=without_target, rows=table.row_count, column=name)
        )
    blank_records = _blank_records(table, plan) & labelled
    if blank_records.any():
        notices.append(Message("rows_dropped", rows=row_list(table.source_rows[blank_records])))
    rows = np.flatnonzero(labelled & ~blank_records)
    check_enough_rows(spec, name, len(rows))
    scores = None if scores is None else scores[rows]
    target, actual = _target(table, plan, rows, scores)

    features: list[Feature] = []
    excluded = list(plan.selection.excluded)
    codes = np.empty((len(plan.selection.names), len(rows)))
    for each in plan.selection.names:
        if each in plan.selection.coded:
            place = _recipe_place(table, plan.selection.coded[each])
        else:
            place = Place(feature_of(table, each, rows), each)
        feature, (values, faults) = place.feature, read_column(table, place)
        if faults and feature.coding:
            row = min(faults)
            raise InvalidInputError(
                "invalid_value.row", row=table.source_rows[row], fault=faults[row]
            )
        notices += _unreadable(table, faults)
        values = values[rows]
        if feature.levels:
            values[values == UNSEEN] = np.nan
        if (why := _useless(values)) is None:
            codes[len(features)] = values
            features.append(feature.profiled(values))
        else:
            excluded.append(Exclusion.of(each, why))
    if not features:
        raise no_features(excluded)
    kept = codes[: len(features)].T
    return TrainingSet(
        rows, target, actual, scores, features, kept, without_target, excluded, notices
    )


def _target(
    table: Table, plan: Plan, rows: IntArray, scores: FloatArray | None
) -> tuple[Target, FloatArray]:
    spec, coding, column, name = plan.spec, plan.coding, plan.target, plan.target.name
    known = coding.target if coding and coding.target and coding.target.find([name]) else None
    target = Target(
        name=name,
        headers=(known.name, *known.headers) if known else (),
        pass_mark=spec.pass_mark,
        range=spec.target_range,
        threshold=spec.threshold,
        number_format=column.number_format._replace(
            largest=None if scores is None else float(np.abs(scores).max())
        ),
    )
    if scores is not None:
        check_scores(spec, name, scores.min(), scores.max())
        if spec.pass_mark is None:
            return target, scores
        passed = int((scores >= spec.pass_mark).sum())
        counts = {FAIL: len(rows) - passed, PASS: passed}
    else:
        counts = table.levels(name, rows)
        if not column.ordered:
            order = sorted(counts, key=float if column.type == "number" else match_key)
            counts = {label: counts[label] for label in order}
    failing = coding.failing_classes if coding and known else ()
    classes, positive, joined = resolve_classes(spec, name, counts, failing)
    target = target.model_copy(update={"classes": classes, "positive": positive, "joined": joined})
    return target, read_actual(table, target, name)[rows]


def _recipe_place(table: Table, source: Input) -> Place:
    header = source.find(table.names)
    format = UNKNOWN_FORMAT if header is None else table.column(header).number_format
    feature = NumberFeature.named(
        source.name, coding=source, decimal=format.decimal, unit=format.unit
    )
    return locate_features(table.names, [feature]).places[0]


def _blank_records(table: Table, plan: Plan) -> BoolArray:
    """The rows that a recipe's rules drop."""
    coding, inputs = plan.coding, plan.selection.coded.values()
    dropped = np.zeros(table.row_count, dtype=np.bool_)
    if coding is None or not inputs or not (coding.drop_all_zero or coding.drop_all_full_marks):
        return dropped
    values = np.column_stack([read_column(table, _recipe_place(table, each))[0] for each in inputs])
    if coding.drop_all_zero:
        dropped |= (values == 0).all(axis=1)
    if coding.drop_all_full_marks:
        # The highest score stands in for a full mark that is not stated, or is another scale's.
        stated = np.array([each.full_mark for each in inputs], dtype=np.float64)
        if np.mean(values > stated) > _MOST_ABOVE_FULL_MARK:
            stated[:] = np.nanmax(values)
        full_marks = np.where(np.isnan(stated), np.fmax.reduce(values), stated)
        dropped |= (values == full_marks).all(axis=1)
    return dropped


def _useless(values: FloatArray) -> Message | None:
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return Message("empty.with_target")
    if np.ptp(known) < 1 / LARGEST_NUMBER:
        return Message("constant.with_target")
    return None


def _unreadable(table: Table, faults: Faults) -> Iterator[Message]:
    if faults:
        rows = row_list(table.source_rows[sorted(faults)])
        yield Message("unreadable_cells.training", fault=faults[min(faults)], rows=rows)
