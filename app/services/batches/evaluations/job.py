"""The evaluation job. Its whole outcome is the job's `result`, which holds no student's values."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.services.batches.evaluations.schemas import EvaluationRequest
from app.services.batches.job import queue_by_size, scoring_version
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.jobs.kinds import JobKind
from app.services.jobs.records import JobRecord
from app.services.registry.aliases import PRODUCTION
from app.services.registry.versions import check_model_exists, read_artifact
from app.services.registry.views import describe_models


@dataclass(frozen=True)
class _Inputs:
    request: EvaluationRequest
    artifacts: dict[int, bytes]
    table: StoredTable


def accept(db: Session, name: str, request: EvaluationRequest) -> EvaluationRequest:
    """The request with its versions as numbers."""
    check_model_exists(db, name)
    (model,) = describe_models(db, [name])
    usual = [model.aliases.get(PRODUCTION, model.latest_version), model.latest_version]
    numbers = [
        scoring_version(db, name, reference, request.dataset, request.columns)
        for reference in request.versions or usual
    ]
    return request.model_copy(update={"versions": list(dict.fromkeys(numbers))})


def _prepare(db: Session, job: JobRecord, settings: Settings) -> _Inputs:
    request = EvaluationRequest.model_validate(job.arguments)
    numbers = map(int, request.versions or ())
    artifacts = {number: read_artifact(db, str(job.model), number) for number in numbers}
    return _Inputs(request, artifacts, load_table(db, request.dataset))


def _compute(inputs: _Inputs, progress: Progress) -> dict[str, Any]:
    from app.predictors.quality.evaluation import evaluate

    table, columns = inputs.table.open(), inputs.request.columns
    artifacts = {number: Artifact.from_bytes(data) for number, data in inputs.artifacts.items()}
    evaluations = {}
    for number, artifact in artifacts.items():
        evaluations[number] = evaluate(artifact, table, columns=columns)
        progress(len(evaluations) / (len(artifacts) + 1))
    # Versions that trained on different rows are scored on different rows, which is no fair race.
    shared = sorted(set.intersection(*(set(each.scored) for each in evaluations.values())))
    versions = []
    for number, own in evaluations.items():
        on_shared = own.performance if shared else None
        if 0 < len(shared) < own.rows:
            on_shared = evaluate(artifacts[number], table.take(shared), columns=columns).performance
        facts = own.model_dump()
        performance = facts.pop("performance") or {"metrics": None, "baseline": None}
        shared_metrics = on_shared and on_shared.metrics
        versions.append(
            {"version": number, **performance, **facts, "shared_metrics": shared_metrics}
        )
    return {"versions": versions, "shared_rows": len(shared)}


def _commit(db: Session, job: JobRecord, outcome: dict[str, Any]) -> dict[str, Any]:
    return {"model": job.model, "dataset": job.arguments["dataset"], **outcome}


EVALUATION = JobKind(
    "evaluation",
    _prepare,
    _compute,
    _commit,
    preload=("app.predictors.quality.evaluation",),
    queue=queue_by_size,
)
