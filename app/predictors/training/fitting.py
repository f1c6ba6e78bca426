"""From a table and a request to a stored model and an honest report."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from app.engine.arrays import FloatArray, IntArray
from app.engine.estimators.contract import Progress, no_progress
from app.engine.missing.conditional_means import ConditionalMeanImputer
from app.engine.validation.cross_validation import CrossValidated, cross_validate
from app.engine.validation.lineup import Effort
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inference.predictor import Predictor
from app.predictors.inference.scoring import answer_columns
from app.predictors.inputs.coding import Coding
from app.predictors.inputs.encoder import Encoder
from app.predictors.inputs.features import Feature
from app.predictors.inputs.target import Target
from app.predictors.personal_values import Labels
from app.predictors.quality.assessment import Outcomes
from app.predictors.quality.comparison import TrainingRows
from app.predictors.quality.reference import ReferenceData
from app.predictors.quality.report import (
    Importance,
    LeaderboardEntry,
    ModelReport,
    Performance,
    RowCounts,
    Subgroup,
    Trained,
)
from app.predictors.quality.subgroups import subgroup_report
from app.predictors.training.folds import make_folds
from app.predictors.training.grouping import find_groups, first_alike
from app.predictors.training.held_out import HeldOut
from app.predictors.training.planning import Plan, check_training
from app.predictors.training.screening.leaks import screen
from app.predictors.training.screening.too_good import doubt_notices, too_good
from app.predictors.training.spec import TrainingSpec
from app.predictors.training.timing import find_timing
from app.predictors.training.training_set import TrainingSet, build_training_set
from app.predictors.training.traits import sensitive_notices
from app.tables.table import Table

# Categories share this many cells of the engine's matrix, within bounds for each.
LEVEL_CELLS = 30_000_000
MIN_LEVEL_COLUMNS, MAX_LEVEL_COLUMNS = 4, 100
# With fewer held-out rows than this, the metrics themselves are rough.
FEW_ROWS = 30
LEARNING_SHARE = 0.9


def fit_predictor(
    table: Table,
    spec: TrainingSpec,
    *,
    future: Table | None = None,
    coding: Coding | None = None,
    progress: Progress = no_progress,
) -> Trained:
    """Validate and fit a model. `future` holds the rows to be predicted later.

    Raises InvalidInputError if the table can't give the model that was asked for.
    """
    future_columns = None if future is None else future.columns
    plan = check_training(spec, table.columns, table.row_count, future_columns, coding)
    grouping, data = find_groups(table, plan, build_training_set(table, plan))
    data = screen(table, plan, data, future)
    timing, data = find_timing(table, plan, data, grouping.groups)
    target, y, groups = data.target, data.target.matrix(data.actual), grouping.groups
    folds, validation = make_folds(spec, y, grouping, timing)

    def learn(
        data: TrainingSet, effort: Effort, progress: Progress = no_progress
    ) -> tuple[Encoder, CrossValidated]:
        encoder = Encoder.fit(data.features, data.codes, _widest_category(data))
        return encoder, cross_validate(
            np.ascontiguousarray(encoder.expand(data.codes)),
            y,
            folds,
            algorithm=spec.algorithm,
            params=plan.params,
            effort=effort,
            seed=spec.seed,
            progress=progress,
            sources=encoder.sources,
            periods=timing.periods if timing else None,
        )

    encoder, learned = learn(data, spec.effort, lambda share: progress(LEARNING_SHARE * share))
    # The limit keeps the squares that the metrics sum finite.
    if not (np.abs(learned.held_out) < 1e70).all():
        raise InvalidInputError("training_diverged.too_large", algorithm=spec.algorithm)

    units = learned.rows if groups is None else groups[learned.rows]
    outcomes = Outcomes(target, y[learned.rows], target.clip(learned.held_out), units)
    performance = outcomes.performance(learned.baseline)
    is_known = future is not None or spec.known_columns is not None
    doubts = []
    if not is_known and (suspects := too_good(data, plan.selection.named)):
        without = learned.baseline
        if len(suspects) < len(data.features):
            rest = data.without(dict.fromkeys(suspects, Message("requested")))
            without = target.clip(learn(rest, "fast")[1].held_out)
        names = [data.features[j].name for j in suspects]
        doubts = doubt_notices(names, outcomes, replace(outcomes, predicted=without))
    imputer = ConditionalMeanImputer.fit(data.codes, np.array([f.has_order for f in data.features]))
    held_out = HeldOut(data.codes, y, folds, learned.fold_ensembles, encoder, target, imputer)
    rng = np.random.default_rng(spec.seed)
    errors = np.abs(outcomes.predicted - outcomes.y)[:, 0]
    if timing and timing.periods is not None:
        errors *= _growth(errors, timing.blocks[learned.rows])
    predictor = Predictor(
        features=data.features,
        target=target,
        id_column=plan.id_column,
        beats_baseline=performance.beats_baseline,
        encoder=encoder,
        ensemble=learned.ensemble,
        typical=_typical_row(data.features, data.codes),
        errors=np.empty(0) if target.classes else np.sort(errors),
        gaps=held_out.gap_costs(rng),
        imputer=imputer,
    )
    scored_rows = data.rows[learned.rows]
    subgroups = subgroup_report(table, plan.subgroups, scored_rows, outcomes)
    labels_of = partial(Labels.of, table, rows=data.rows, people=_people(table, plan, data, groups))
    names_people, privacy = spec.names_people, []
    if names_people is None and (classes := target.feature.levels):
        names_people = labels_of(target.name).name_people(classes)
        privacy = [Message("names_people.classes", column=target.name)] * names_people
    report = ModelReport(
        **dict(performance),
        algorithm=spec.algorithm,
        params=plan.params.model_dump(mode="json"),
        tuned=dict(learned.tuned),
        task=plan.task,
        target=target.name,
        classes=list(target.classes) or None,
        positive_class=target.positive_class,
        positive_class_from=_positive_from(spec, target),
        joined_classes=[label for label, side in target.joined.items() if side == 0] or None,
        threshold=target.threshold,
        pass_mark=target.pass_mark,
        target_range=target.range,
        id_column=plan.id_column,
        time_column=timing.column if timing else None,
        known_columns=[feature.name for feature in data.features] if is_known else None,
        features=data.features,
        personal_values=_personal_values(labels_of, data.features, subgroups),
        names_people=bool(names_people and target.classes),
        excluded=data.excluded,
        effort=spec.effort,
        seed=spec.seed,
        validation=validation,
        rows=RowCounts(
            trained=len(y),
            held_out=len(scored_rows),
            without_target=data.without_target,
            dropped=table.row_count - len(y) - data.without_target,
        ),
        leaderboard=[
            LeaderboardEntry(algorithm=name, loss=loss, weight=learned.weights[name])
            for name, loss in sorted(learned.losses.items(), key=lambda pair: pair[1])
        ],
        importance=_ranked(predictor, held_out.importance(rng)),
        thresholds=outcomes.thresholds(),
        subgroups=subgroups,
        notices=[
            *doubts,
            *_verdicts(performance, len(scored_rows), target),
            *data.notices,
            *plan.notices,
            *privacy,
            *(timing.notices if timing else []),
            *sensitive_notices([c for c in table.columns if c.name in predictor.reader.names]),
        ],
    )
    artifact = _remembered(table, plan, data, report.time_column).added_to(predictor.to_artifact())
    curves = {
        name: {"x": xs.tolist(), "y": ys.tolist()} for name, (xs, ys) in learned.curves.items()
    }
    progress(1.0)
    return Trained(artifact.to_bytes(), report, _held_out_parquet(scored_rows, outcomes), curves)


def _remembered(
    table: Table, plan: Plan, data: TrainingSet, time_column: str | None
) -> TrainingRows:
    """Any id will do for telling a person who was trained on from another who is like them."""
    person = _person_column(table, plan)
    ids = table.labels(person).gather(data.rows).to_list() if person else None
    reference = ReferenceData.of(data.features, data.codes, data.actual, ids)
    return TrainingRows(reference, data.footing(), person, time_column)


def _person_column(table: Table, plan: Plan) -> str | None:
    id_columns = sorted((c for c in table.columns if c.type == "id"), key=lambda c: -c.distinct)
    return plan.id_column or next((column.name for column in id_columns), None)


def _people(
    table: Table, plan: Plan, data: TrainingSet, groups: IntArray | None
) -> IntArray | None:
    """Whose each row is, if anything tells. Groups that the request named may be whole schools."""
    if person := _person_column(table, plan):
        return first_alike(table.labels(person).gather(data.rows))
    return None if plan.spec.validation.keep_together else groups


def _personal_values(
    labels_of: Callable[[str], Labels], features: Sequence[Feature], subgroups: Sequence[Subgroup]
) -> dict[str, list[str]]:
    shown = {each.name: dict.fromkeys(each.levels) for each in features if each.levels}
    for each in subgroups:
        if each.group:
            shown.setdefault(each.column, {})[each.group] = None
    found = {name: labels_of(name).personal(labels) for name, labels in shown.items()}
    return {name: personal for name, personal in found.items() if personal}


def _growth(errors: FloatArray, blocks: IntArray) -> float:
    """Where the relation itself drifts, errors grow, and the latest are the best guide."""
    latest = errors[blocks == blocks.max()]
    return float(max(np.sqrt(np.mean(latest**2) / max(np.mean(errors**2), 1e-300)), 1))


def _positive_from(
    spec: TrainingSpec, target: Target
) -> Literal["request", "pass_mark", "labels"] | None:
    if spec.positive_class is not None:
        return "request"
    return None if target.positive is None else "labels" if spec.pass_mark is None else "pass_mark"


def _widest_category(data: TrainingSet) -> int:
    categories = sum(len(feature.levels) > 2 for feature in data.features)
    share = LEVEL_CELLS // (len(data.rows) * max(categories, 1))
    return min(max(share, MIN_LEVEL_COLUMNS), MAX_LEVEL_COLUMNS)


def _typical_row(features: Sequence[Feature], codes: FloatArray) -> FloatArray:
    pairs = zip(features, codes.T, strict=True)
    return np.array([feature.typical(column[~np.isnan(column)]) for feature, column in pairs])


def _ranked(predictor: Predictor, importance: FloatArray) -> list[Importance]:
    return [
        Importance(
            column=predictor.features[index].name,
            importance=float(importance[index]),
            leaned_on=bool(predictor.leaned_on[index]),
        )
        for index in np.argsort(-importance, kind="stable").tolist()
    ]


def _verdicts(performance: Performance, rows: int, target: Target) -> Iterator[Message]:
    if not performance.beats_baseline:
        yield Message("no_better_than_baseline.rows", p_value=performance.p_value)
    if rows < FEW_ROWS:
        yield Message("few_rows", count=rows)
    if target.classes and target.positive is None:
        yield Message("bad_outcome_unknown", target=target.name)


def _held_out_parquet(rows: IntArray, outcomes: Outcomes) -> bytes:
    actual = answer_columns(outcomes.target, outcomes.y)["value"]
    answers = answer_columns(outcomes.target, outcomes.predicted)
    frame = pl.DataFrame({"row": rows, "actual": actual, **answers})
    buffer = io.BytesIO()
    frame.rename({"value": "predicted"}).write_parquet(buffer)
    return buffer.getvalue()
