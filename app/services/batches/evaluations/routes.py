from app.services.access.guard import guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.batches.evaluations import job
from app.services.batches.evaluations.schemas import EvaluationRequest
from app.services.jobs.queue import AppQueue
from app.services.jobs.schemas import Job
from app.services.registry.schemas import ModelInPath

router = guarded_router("Training")


@router.post("/v1/models/{name}/evaluations", status_code=202)
@requires("train")
def start_evaluation(
    name: ModelInPath, body: EvaluationRequest, queue: AppQueue, idempotency: CurrentIdempotency
) -> Job:
    """The job's `result` has each version's metrics on the new rows, and each column's drift.

    Rows that a version trained on are set apart. Compare versions by `shared_metrics`, which come
    from the rows that are new to all of them.
    """
    return queue.submit(
        job.EVALUATION, body, idempotency, model=name, accept=lambda db: job.accept(db, name, body)
    )
