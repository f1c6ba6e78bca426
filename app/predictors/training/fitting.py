"""From a table and a request to a stored model and an honest report."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from app.engine.arrays import FloatArray, IntArray, to_arrays
from app.engine.estimators.contract import Progress, no_progress
from app.engine.missing.conditional_means import ConditionalMeanImputer
from app.engine.validation.cross_validation import cross_validate
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message, as_cells
from app.predictors.inference.predictor import Predictor
from app.predictors.inference.scoring import answer_columns
from app.predictors.inputs.coding import Coding
from app.predictors.inputs.encoder import Encoder
from app.predictors.inputs.features import Feature
from app.predictors.quality.assessment import Outcomes
from app.predictors.quality.reference import REFERENCE_PREFIX, ReferenceData
from app.predictors.quality.report import (
    Importance,
    LeaderboardEntry,
    ModelReport,
    Performance,
    RowCounts,
    Trained,
)
from app.predictors.quality.subgroups import sensitive_notices, subgroup_report
from app.predictors.training.folds import find_repeats, make_folds, read_groups
from app.predictors.training.held_out import HeldOut
from app.predictors.training.planning import Plan, check_training
from app.predictors.training.screening.leaks import screen
from app.predictors.training.spec import TrainingSpec, Validation
from app.predictors.training.training_set import TrainingSet, build_training_set
from app.tables.row_lists import row_list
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
    data = screen(table, plan, build_training_set(table, plan, future))
    repeats = find_repeats(data.codes, data.actual)
    groups = read_groups(table, plan, data.rows, repeats)
    target, y = data.target, data.target.matrix(data.actual)
    folds, cohorts = make_folds(table, plan, data.rows, y, groups)
    encoder = Encoder.fit(data.features, data.codes, _widest_category(data))
    learned = cross_validate(
        np.ascontiguousarray(encoder.expand(data.codes)),
        y,
        folds,
        algorithm=spec.algorithm,
        params=plan.params,
        effort=spec.effort,
        seed=spec.seed,
        progress=lambda share: progress(LEARNING_SHARE * share),
        sources=encoder.sources,
    )
    # The limit keeps the squares that the metrics sum finite.
    if not (np.abs(learned.held_out) < 1e70).all():
        raise InvalidInputError("training_diverged.too_large", algorithm=spec.algorithm)

    units = learned.rows if groups is None else groups[learned.rows]
    outcomes = Outcomes(target, y[learned.rows], target.clip(learned.held_out), units)
    performance = outcomes.performance(learned.baseline)
    imputer = ConditionalMeanImputer.fit(data.codes, np.array([f.has_order for f in data.features]))
    held_out = HeldOut(data.codes, y, folds, learned.fold_ensembles, encoder, target, imputer)
    rng = np.random.default_rng(spec.seed)
    errors = np.sort(np.abs(outcomes.predicted - outcomes.y)[:, 0])
    predictor = Predictor(
        features=data.features,
        target=target,
        id_column=plan.id_column,
        beats_baseline=performance.beats_baseline,
        encoder=encoder,
        ensemble=learned.ensemble,
        typical=_typical_row(data.features, data.codes),
        errors=np.empty(0) if target.classes else errors,
        gaps=held_out.gap_costs(rng),
        imputer=imputer,
    )
    scored_rows = data.rows[learned.rows]
    report = ModelReport(
        **dict(performance),
        algorithm=spec.algorithm,
        params=plan.params.model_dump(mode="json"),
        tuned=dict(learned.tuned),
        task=plan.task,
        target=target.name,
        classes=list(target.classes) or None,
        positive_class=target.positive_class,
        threshold=target.threshold,
        pass_mark=target.pass_mark,
        target_range=target.range,
        id_column=plan.id_column,
        features=data.features,
        excluded=data.excluded,
        effort=spec.effort,
        seed=spec.seed,
        validation=_validation_used(plan, len(folds)),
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
        subgroups=subgroup_report(table, plan.subgroups, scored_rows, outcomes),
        notices=[
            *_verdicts(performance, len(scored_rows)),
            *data.notices,
            *plan.notices,
            *_fold_notices(table.source_rows[data.rows], repeats, cohorts),
            *sensitive_notices(data.features),
        ],
    )
    ids = table.labels(plan.id_column).gather(data.rows).to_list() if plan.id_column else None
    reference = ReferenceData.of(data.features, data.codes, data.actual, ids)
    artifact = predictor.to_artifact(to_arrays(reference, REFERENCE_PREFIX)).to_bytes()
    curves = {
        name: {"x": xs.tolist(), "y": ys.tolist()} for name, (xs, ys) in learned.curves.items()
    }
    progress(1.0)
    return Trained(artifact, report, _held_out_parquet(scored_rows, outcomes), curves)


def _widest_category(data: TrainingSet) -> int:
    categories = sum(len(feature.levels) > 2 for feature in data.features)
    share = LEVEL_CELLS // (len(data.rows) * max(categories, 1))
    return min(max(share, MIN_LEVEL_COLUMNS), MAX_LEVEL_COLUMNS)


def _typical_row(features: Sequence[Feature], codes: FloatArray) -> FloatArray:
    pairs = zip(features, codes.T, strict=True)
    return np.array([feature.typical(column[~np.isnan(column)]) for feature, column in pairs])


def _validation_used(plan: Plan, folds: int) -> Validation:
    held_last = plan.spec.validation.last_rows
    return Validation(
        folds=folds if held_last is None and plan.cohort is None else None,
        last_rows=held_last,
        by_cohort=plan.cohort,
        keep_together=plan.together[-1] if plan.together else None,
    )


def _ranked(predictor: Predictor, importance: FloatArray) -> list[Importance]:
    return [
        Importance(
            column=predictor.features[index].name,
            importance=float(importance[index]),
            leaned_on=bool(predictor.leaned_on[index]),
        )
        for index in np.argsort(-importance, kind="stable").tolist()
    ]


def _verdicts(performance: Performance, rows: int) -> Iterator[Message]:
    if not performance.beats_baseline:
        yield Message("no_better_than_baseline.rows", p_value=performance.p_value)
    if rows < FEW_ROWS:
        yield Message("few_rows", count=rows)


def _fold_notices(
    source_rows: IntArray, repeats: IntArray | None, cohorts: Sequence[str]
) -> Iterator[Message]:
    if repeats is not None:
        copies = source_rows[repeats != np.arange(len(repeats))]
        yield Message("repeated_rows", rows=row_list(copies))
    if cohorts:
        yield Message("cohort_order", cohorts=as_cells(cohorts))


def _held_out_parquet(rows: IntArray, outcomes: Outcomes) -> bytes:
    actual = answer_columns(outcomes.target, outcomes.y)["value"]
    answers = answer_columns(outcomes.target, outcomes.predicted)
    frame = pl.DataFrame({"row": rows, "actual": actual, **answers})
    buffer = io.BytesIO()
    frame.rename({"value": "predicted"}).write_parquet(buffer)
    return buffer.getvalue()
