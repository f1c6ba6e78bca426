"""The batch job: score a stored table with a stored version."""

import io
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.batches.schemas import BatchRequest
from app.services.datasets.service import get_dataset, load_table
from app.services.datasets.stored import StoredTable
from app.services.jobs.kinds import JobKind
from app.services.jobs.records import JobRecord
from app.services.registry.scoring import version_for_dataset
from app.services.registry.versions import get_version, read_artifact


@dataclass(frozen=True)
class _Inputs:
    request: BatchRequest
    artifact: bytes
    table: StoredTable


@dataclass(frozen=True)
class _Outputs:
    predictions: bytes
    id_header: str | None
    positive_class: str | None
    failed_rows: int
    warned_rows: int
    notices: list[Message]


def accept(db: Session, name: str, request: BatchRequest) -> BatchRequest:
    """The request with its alias resolved, so that a later move does not change the job."""
    dataset = get_dataset(db, request.dataset)
    version = version_for_dataset(db, name, request.version, dataset, request.columns)
    return request.model_copy(update={"version": version.number})


def _prepare(db: Session, job: JobRecord, settings: Settings) -> _Inputs:
    request = BatchRequest.model_validate(job.arguments)
    artifact = read_artifact(db, str(job.model), int(request.version))
    return _Inputs(request, artifact, load_table(db, request.dataset))


def _compute(inputs: _Inputs, progress: Progress) -> _Outputs:
    from app.predictors.inference.scoring import score_table

    request, table = inputs.request, inputs.table.open()
    predictor = Predictor.from_artifact(Artifact.from_bytes(inputs.artifact))
    scored = score_table(
        predictor,
        table,
        columns=request.columns,
        coverage=request.coverage,
        explain=request.explain,
        progress=progress,
    )
    stored = io.BytesIO()
    scored.frame.write_parquet(stored, compression="lz4")
    return _Outputs(
        predictions=stored.getvalue(),
        id_header=scored.match.found.get(predictor.id_column or ""),
        positive_class=predictor.target.positive_class,
        failed_rows=scored.frame["error"].count(),
        warned_rows=scored.frame["warnings"].count(),
        notices=scored.match.notices,
    )


def _commit(db: Session, job: JobRecord, outputs: _Outputs) -> dict[str, Any]:
    request = BatchRequest.model_validate(job.arguments)
    dataset = get_dataset(db, request.dataset)
    version = get_version(db, str(job.model), str(request.version))
    db.add(
        BatchRecord(
            job_id=job.id,
            dataset_id=dataset.id,
            model=version.model,
            version=version.number,
            id_header=outputs.id_header,
            positive_class=outputs.positive_class,
        )
    )
    db.flush()
    BatchBlobRecord.write(db, job.id, PREDICTIONS, outputs.predictions)
    return {
        "model": version.model,
        "version": version.number,
        "dataset": dataset.id,
        "rows": dataset.row_count,
        "failed_rows": outputs.failed_rows,
        "rows_with_warnings": outputs.warned_rows,
        "notices": outputs.notices,
    }


BATCH = JobKind(
    "batch_prediction", _prepare, _compute, _commit, preload=("app.services.batches.sheets",)
)
