"""The batch job: score a stored table with a stored version."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy.orm import Session

from app.engine.arrays import FloatArray
from app.engine.estimators.contract import Progress
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.predictors.inputs.alignment import check_scorable
from app.predictors.inputs.features import Feature
from app.predictors.training.bad_outcome import find_bad_outcome
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.batches.schemas import BatchRequest
from app.services.datasets.service import columns_of, get_dataset, load_table
from app.services.datasets.stored import StoredTable, to_parquet
from app.services.jobs.kinds import JobKind, Queue
from app.services.jobs.records import JobRecord
from app.services.registry.records import VersionRecord
from app.services.registry.versions import get_version, read_artifact

if TYPE_CHECKING:
    import polars as pl

# The most rows that a short job scores. Explaining a row counts as scoring it this many times.
SHORT_ROWS, EXPLAIN_PASSES = 100_000, 50


@dataclass(frozen=True)
class _Inputs:
    request: BatchRequest
    artifact: bytes
    table: StoredTable


@dataclass(frozen=True)
class _Outputs:
    predictions: bytes
    id_header: str | None
    counts: dict[str, int]
    drift: list[dict[str, Any]]
    notices: list[Message]


def scoring_version(
    db: Session, name: str, reference: int | str, dataset_id: str, mapping: Mapping[str, str]
) -> int:
    """The version's number, once it is known that it can score the dataset."""
    dataset, version = get_dataset(db, dataset_id), get_version(db, name, reference)
    if version.task == "forecast":
        raise InvalidInputError("wrong_task.scoring", version=version.number, model=name)
    features = [Feature.model_validate(feature) for feature in version.report["features"]]
    check_scorable(columns_of(dataset), features, mapping)
    return version.number


def accept(db: Session, name: str, request: BatchRequest) -> BatchRequest:
    """The request with its alias resolved, so that a later move does not change the job."""
    number = scoring_version(db, name, request.version, request.dataset, request.columns)
    return request.model_copy(update={"version": number})


def queue_by_size(db: Session, arguments: dict[str, Any]) -> Queue:
    """A class list takes a second or two, and need not wait for a training."""
    dataset = get_dataset(db, arguments["dataset"])
    passes = EXPLAIN_PASSES if arguments.get("explain") else len(arguments.get("versions") or [1])
    return "short_jobs" if passes * dataset.row_count <= SHORT_ROWS else "jobs"


def _prepare(db: Session, job: JobRecord, settings: Settings) -> _Inputs:
    request = BatchRequest.model_validate(job.arguments)
    artifact = read_artifact(db, str(job.model), int(request.version))
    return _Inputs(request, artifact, load_table(db, request.dataset))


def _compute(inputs: _Inputs, progress: Progress) -> _Outputs:
    from app.predictors.inference.scoring import score_table
    from app.predictors.quality.comparison import TrainingRows

    request, table = inputs.request, inputs.table.open()
    artifact = Artifact.from_bytes(inputs.artifact)
    predictor, comparisons = Predictor.from_artifact(artifact), []

    def compare(codes: FloatArray) -> None:
        comparisons.append(TrainingRows.from_artifact(artifact).compare(predictor, codes))
        if comparisons[0].objection and not request.accept_shift:
            raise InvalidInputError(comparisons[0].objection)

    scored = score_table(
        predictor,
        table,
        columns=request.columns,
        coverage=request.coverage,
        explain=request.explain,
        progress=progress,
        check=compare,
    )
    return _Outputs(
        predictions=to_parquet(scored.frame),
        id_header=scored.match.found.get(predictor.id_column or ""),
        counts=count_rows(scored.frame),
        drift=[each.model_dump() for each in comparisons[0].drift],
        notices=[*comparisons[0].notices, *scored.match.notices],
    )


def count_rows(predictions: "pl.DataFrame") -> dict[str, int]:
    """The counts in a job's `result`."""
    return {
        "rows": len(predictions),
        "failed_rows": predictions["error"].count(),
        "rows_with_warnings": predictions["warnings"].count(),
    }


def _risk_class(version: VersionRecord) -> str | None:
    """A version with no source for its flagged class took the rarer, which may be the good one."""
    report = version.report
    flagged: str | None = report["positive_class"]
    if flagged is None or report.get("positive_class_from") or "positive_class" in version.request:
        return flagged
    return find_bad_outcome(version.target, report["classes"]) or flagged


def _commit(db: Session, job: JobRecord, outputs: _Outputs) -> dict[str, Any]:
    request = BatchRequest.model_validate(job.arguments)
    dataset = get_dataset(db, request.dataset)
    version = get_version(db, str(job.model), request.version)
    risk_class = _risk_class(version)
    db.add(
        BatchRecord(
            job_id=job.id,
            dataset_id=dataset.id,
            model=version.model,
            version=version.number,
            id_header=outputs.id_header,
            positive_class=risk_class,
        )
    )
    db.flush()
    BatchBlobRecord.write(db, job.id, PREDICTIONS, outputs.predictions)
    return {
        "model": version.model,
        "version": version.number,
        "dataset": dataset.id,
        **outputs.counts,
        "risk_class": risk_class,
        "drift": outputs.drift,
        "notices": outputs.notices,
    }


BATCH = JobKind(
    "batch_prediction",
    _prepare,
    _compute,
    _commit,
    preload=("app.services.batches.sheets", "app.predictors.quality.comparison"),
    queue=queue_by_size,
)
