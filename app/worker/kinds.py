"""Every kind of job that a worker can run."""

from typing import Any

from app.batches.job import BATCH
from app.erasure.job import ERASURE
from app.evaluations.job import EVALUATION
from app.jobs.kinds import JobKind
from app.oneroster.pull import PULL
from app.oneroster.write_back import WRITE_BACK
from app.training.job import TRAINING

KINDS: tuple[JobKind[Any, Any], ...] = (
    TRAINING,
    BATCH,
    EVALUATION,
    PULL,
    WRITE_BACK,
    ERASURE,
)

PRELOAD = ("app.worker.runner", __name__, *(name for kind in KINDS for name in kind.preload))
