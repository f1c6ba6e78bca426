from functools import partial

from app.infra.web.state import AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.jobs.queue import AppQueue
from app.services.jobs.schemas import Job
from app.services.training.checks import check_request
from app.services.training.job import TRAINING
from app.services.training.schemas import TrainingRequest

router = guarded_router("Training")


@router.post("/v1/trainings", status_code=202)
@requires("train")
def start_training(
    body: TrainingRequest,
    queue: AppQueue,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
    settings: AppSettings,
) -> Job:
    """Queues a job whose `result` names the new version. A new name creates the model.

    A model's first version takes the alias `production`.
    """
    caller.authorise_model(body.model)
    accept = partial(check_request, request=body, settings=settings)
    return queue.submit(TRAINING, body, idempotency, model=body.model, accept=accept)
