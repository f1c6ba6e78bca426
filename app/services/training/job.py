"""The training job: load the tables, fit in a child, store one version."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.settings import Settings
from app.predictors.forecasts.spec import ForecastSpec
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.jobs.kinds import JobKind
from app.services.jobs.records import JobRecord
from app.services.registry.aliases import PRODUCTION, set_alias
from app.services.registry.records import ARTIFACT, CURVES, HELD_OUT
from app.services.registry.versions import VersionContent, add_version, model_exists
from app.services.training.resolution import resolve, respellings
from app.services.training.schemas import TrainingRequest
from app.tables.headers import renames_for

if TYPE_CHECKING:
    from app.tables.table import Table


@dataclass(frozen=True)
class TrainingInputs:
    request: TrainingRequest
    tables: list[StoredTable]
    future: StoredTable | None
    settings: Settings


def _prepare(db: Session, job: JobRecord, settings: Settings) -> TrainingInputs:
    request = TrainingRequest.model_validate(job.arguments)
    return TrainingInputs(
        request,
        [load_table(db, dataset_id) for dataset_id in request.dataset_ids],
        load_table(db, request.for_dataset) if request.for_dataset else None,
        settings,
    )


def fit_version(inputs: TrainingInputs, progress: Progress) -> VersionContent:
    from app.predictors.forecasts.fitting import fit_forecaster
    from app.predictors.training.fitting import fit_predictor
    from app.tables.stacking import stack

    def opened(stored: StoredTable) -> "Table":
        table = stored.open()
        return table.renamed(renames_for(table.names, inputs.request.columns))

    tables = [opened(stored) for stored in inputs.tables]
    renames = respellings(inputs.request, [each.names for each in tables], inputs.settings)
    table = stack([each.renamed(changes) for each, changes in zip(tables, renames, strict=True)])
    spec, coding = resolve(inputs.request, table.columns, table.row_count, inputs.settings)
    if isinstance(spec, ForecastSpec):
        forecast = fit_forecaster(table, spec, progress)
        report, blobs = forecast.report.model_dump(), {ARTIFACT: forecast.artifact}
    else:
        future = opened(inputs.future) if inputs.future else None
        trained = fit_predictor(table, spec, future=future, coding=coding, progress=progress)
        report = trained.report.model_dump()
        curves = json.dumps(trained.curves).encode()
        blobs = {ARTIFACT: trained.artifact, HELD_OUT: trained.held_out, CURVES: curves}
    # What stacking the datasets assumed.
    report["notices"] += table.notices
    return VersionContent(report, blobs)


def _commit(db: Session, job: JobRecord, content: VersionContent) -> dict[str, Any]:
    request = TrainingRequest.model_validate(job.arguments)
    is_first = not model_exists(db, request.model)
    version = add_version(db, request.model, content, request=job.arguments, job=job)
    if is_first or request.promote:
        set_alias(db, PRODUCTION, version, by=job.key_id, force=request.force)
    return {"model": version.model, "version": version.number}


TRAINING = JobKind(
    "training",
    _prepare,
    fit_version,
    _commit,
    preload=(
        "app.predictors.training.fitting",
        "app.predictors.forecasts.fitting",
        "sklearn.cluster",
        "sklearn.tree",
    ),
)
