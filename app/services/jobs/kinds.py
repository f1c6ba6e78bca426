"""What a feature supplies to have work done in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from sqlalchemy.orm import Session

from app.engine.estimators.contract import Progress
from app.infra.database.connection import Database
from app.infra.settings import Settings
from app.services.jobs.records import JobRecord

Inputs = TypeVar("Inputs")
Outputs = TypeVar("Outputs")

# Each has places of its own in a worker, so no job waits for one in another queue.
Queue = Literal["jobs", "short_jobs", "erasures"]


class InChild(Protocol):
    def __call__(
        self,
        function: Callable[[Inputs, Progress], Outputs],
        inputs: Inputs,
        span: tuple[float, float] = (0.0, 1.0),
    ) -> Outputs:
        """Run a module-level function in a capped child, as that `span` of the job's progress."""


@dataclass(frozen=True)
class Steps(Generic[Inputs, Outputs]):
    """A computation that loads a piece at a time and gives each to a child. It stores nothing."""

    run: Callable[[Inputs, Database, InChild], Outputs]


@dataclass(frozen=True)
class JobKind(Generic[Inputs, Outputs]):
    """After a crash `prepare` and `compute` run again, but `commit` takes effect only once.

    Any of them fails the job by raising a `ScorecastError`. If an erasure changes a dataset that
    `prepare` loaded, the outcome is dropped and the job starts again.
    """

    name: str
    # Reads what the work needs, in a read-only transaction.
    prepare: Callable[[Session, JobRecord, Settings], Inputs]
    # A module-level function. It runs in a capped child, which has no database.
    compute: Callable[[Inputs, Progress], Outputs] | Steps[Inputs, Outputs]
    # Stores the work, in the transaction that ends the job, and gives the job's `result`.
    # What `prepare` read may have been deleted since.
    commit: Callable[[Session, JobRecord, Outputs], dict[str, Any]]
    # Slow imports that `compute` makes, to be loaded once for all children.
    preload: tuple[str, ...] = ()
    # Runs before the job shows as succeeded, or after it has failed or been cancelled.
    clean_up: Callable[[Database, JobRecord], None] | None = None
    # Chooses from the job's arguments.
    queue: Callable[[Session, dict[str, Any]], Queue] = lambda db, arguments: "jobs"
