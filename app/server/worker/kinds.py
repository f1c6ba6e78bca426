"""Every kind of job that a worker can run."""

from typing import Any

from app.services.batches.evaluations.job import EVALUATION
from app.services.batches.job import BATCH
from app.services.erasure.job import ERASURE
from app.services.gradebooks.pull import PULL
from app.services.gradebooks.write_back import WRITE_BACK
from app.services.jobs.kinds import JobKind
from app.services.training.job import TRAINING

KINDS: tuple[JobKind[Any, Any], ...] = (TRAINING, BATCH, EVALUATION, PULL, WRITE_BACK, ERASURE)

PRELOAD = ("app.server.worker.runner", __name__, *(name for kind in KINDS for name in kind.preload))
