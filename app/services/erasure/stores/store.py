"""What a store of personal data must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from sqlalchemy.orm import Session

from app.infra.database.records import Record
from app.infra.settings import Settings
from app.services.erasure import rows
from app.services.erasure.schemas import ErasureReport, PersonalData
from app.services.erasure.search import Search
from app.services.jobs.kinds import InChild
from app.services.jobs.records import JobRecord

Held = TypeVar("Held")
# Computes what will take a record's place, as this span of the job's progress.
Work = Callable[[InChild, tuple[float, float]], object]


class Excerpt(NamedTuple):
    """Part of an export that must be read from a blob, in a child, `into` a list."""

    read: Callable[[Session], bytes]
    pick: rows.Pick
    places: list[int]
    into: rows.Entries


@dataclass
class Store(ABC, Generic[Held]):
    """For one request. An erasure prepares each record, and then one transaction stores all."""

    records: ClassVar[tuple[type[Record], ...]]

    search: Search
    settings: Settings
    # What each `Work` gave, by its record's id. The stores share it.
    prepared: dict[str, Any]

    @abstractmethod
    def find(self, db: Session) -> dict[str, Held]:
        """By id, the records that hold the person."""

    @abstractmethod
    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        """Add what it holds to `found`."""

    def to_prepare(self, db: Session) -> dict[str, Callable[[Session], Work]]:
        """By id, what loads the work on each record that needs some.

        Loading raises NotFoundError if the record has been deleted since.
        """
        return {}

    def describe(self, db: Session, report: ErasureReport) -> None:
        """Add to the report what `erase` will do."""

    @abstractmethod
    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None: ...
