"""What a feature supplies to have work done in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy.orm import Session

from app.engine.estimator import Progress
from app.jobs.records import JobRecord
from app.settings import Settings

Inputs = TypeVar("Inputs")
Outputs = TypeVar("Outputs")


@dataclass(frozen=True)
class JobKind(Generic[Inputs, Outputs]):
    """After a crash `prepare` and `compute` run again, but `commit` takes effect only once.

    Any of them fails the job by raising a `ScorecastError`.
    """

    name: str
    # Reads what the work needs, in a read-only transaction.
    prepare: Callable[[Session, JobRecord, Settings], Inputs]
    # A module-level function. It runs in a capped child, which has no database.
    compute: Callable[[Inputs, Progress], Outputs]
    # Stores the work, in the transaction that ends the job, and gives the job's `result`.
    # What `prepare` read may have been deleted since.
    commit: Callable[[Session, JobRecord, Outputs], dict[str, Any]]
    # Slow imports that `compute` makes, to be loaded once for all children.
    preload: tuple[str, ...] = ()
