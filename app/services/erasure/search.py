"""Where a person is: in which datasets, and so in which batches and versions."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.infra.database.connection import Database
from app.infra.errors import InvalidInputError, NotFoundError
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE
from app.services.batches.records import BatchRecord
from app.services.datasets.records import DatasetRecord, LineageRecord
from app.services.datasets.revisions import require_unchanged, revisions_read
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.erasure.rows import Finding, find_person
from app.services.erasure.schemas import PersonRequest
from app.services.jobs.kinds import InChild
from app.services.registry.records import AliasRecord, VersionRecord
from app.tables.headers import find_column, match_headers, renames_for
from app.tables.keys import loose_key

# The part of an erasure's progress that the search takes.
SEARCH_SHARE = 0.3
# Small datasets share a child, as starting one costs more than searching them.
GROUP_BYTES = 2 * MEGABYTE


def check_columns(db: Session, request: PersonRequest) -> None:
    """Refuse headers that no dataset has, where finding nobody would look like success."""
    headers = _all_headers(db)
    if not headers:
        raise InvalidInputError("unknown_column.no_datasets")
    if len(_unused(request, headers)) == len(request.columns):
        find_column(headers, request.columns[0])


def aliases_by_version(db: Session) -> dict[str, list[str]]:
    """By the id of each version that has any."""
    held: dict[str, list[str]] = {}
    for id, name in sorted(
        db.execute(select(VersionRecord.id, AliasRecord.name).join(AliasRecord))
    ):
        held.setdefault(id, []).append(name)
    return held


@dataclass
class Search:
    """Loads datasets in turn, never all at once, and can be taken up again for newer ones."""

    request: PersonRequest
    findings: dict[str, Finding] = field(default_factory=dict)
    revisions: dict[str, int] = field(default_factory=dict)

    def new_datasets(self, db: Session) -> list[str]:
        """Those still to be searched. Raises `OutdatedError` if a searched one has changed."""
        require_unchanged(db, self.revisions)
        ids = db.scalars(select(DatasetRecord.id).order_by(DatasetRecord.created_at))
        return [id for id in ids if id not in self.findings]

    def extend(self, database: Database, in_child: InChild) -> None:
        with database.read() as db:
            ids = self.new_datasets(db)
        waiting = deque(ids)
        while waiting:
            group: dict[str, StoredTable] = {}
            size = 0
            with database.read() as db:
                while waiting and size < GROUP_BYTES:
                    id = waiting.popleft()
                    with suppress(NotFoundError):
                        group[id] = load_table(db, id)
                        size += sum(map(len, group[id].parts.values()))
                self.revisions |= revisions_read(db)
            share = SEARCH_SHARE * (1 - len(waiting) / len(ids))
            self.findings |= in_child(find_person, (group, self.request), (share, share))

    @property
    def searched_count(self) -> int:
        return sum(finding.is_searched for finding in self.findings.values())

    def datasets(self, db: Session) -> list[DatasetRecord]:
        """Those that hold the person and still exist."""
        found = (db.get(DatasetRecord, id) for id in self._holders)
        return [dataset for dataset in found if dataset is not None]

    def batches(self, db: Session) -> list[BatchRecord]:
        batches = select(BatchRecord).where(BatchRecord.dataset_id.in_(self._holders))
        return list(db.scalars(batches.order_by(BatchRecord.job_id)))

    def versions(self, db: Session) -> list[VersionRecord]:
        """Those that were trained on a dataset that holds the person, oldest of a model first."""
        uses = (LineageRecord.model == VersionRecord.model) & (
            LineageRecord.version == VersionRecord.number
        )
        is_user = select(LineageRecord).where(uses, LineageRecord.dataset_id.in_(self._holders))
        versions = select(VersionRecord).where(is_user.exists())
        versions = versions.options(undefer(VersionRecord.request))
        return list(db.scalars(versions.order_by(VersionRecord.model, VersionRecord.number)))

    def has_learned(self, version: VersionRecord) -> bool:
        """False only if it is certain that training skipped the person, for want of a target."""
        if version.task == "forecast":
            return True
        for id in version.dataset_ids:
            if cells := self.findings[id].cells:
                renames = renames_for(cells[0], version.request.get("columns", {}))
                header = match_headers([version.target], [*cells[0]], renames).found
                if not header or any(row[header[version.target]] is not None for row in cells):
                    return True
        return False

    def stacked_rows(self, version: VersionRecord) -> list[int]:
        """The person's rows in the one table that the version's datasets make."""
        rows, start = [], 0
        for id in version.dataset_ids:
            rows += [start + row for row in self.findings[id].rows]
            start += self.findings[id].row_count
        return rows

    def notices(self, db: Session) -> Iterator[Message]:
        """Whatever suggests that the request has missed something."""
        if not self._holders:
            yield Message("person_not_found", count=self.searched_count)
        if unused := _unused(self.request, _all_headers(db)):
            yield Message("column_not_found", columns=unused)
        findings = self.findings.items()
        if skipped := [id for id, finding in findings if not finding.is_searched]:
            yield Message("datasets_not_searched", datasets=skipped)
        if places := [_place(id, name) for id, each in findings for name in each.elsewhere]:
            yield Message("found_elsewhere", places=places)
        if places := [_place(id, name) for id, each in findings for name in each.similar]:
            yield Message("similar_id", places=places)

    @property
    def _holders(self) -> list[str]:
        return [id for id, finding in self.findings.items() if finding.rows]


def _all_headers(db: Session) -> list[str]:
    profiles = db.scalars(select(DatasetRecord.columns))
    return list(dict.fromkeys(column["name"] for columns in profiles for column in columns))


def _place(dataset_id: str, header: str) -> Message:
    return Message("header.of_dataset", header=header, dataset=dataset_id)


def _unused(request: PersonRequest, headers: list[str]) -> list[str]:
    used = {loose_key(header) for header in headers}
    return [name for name in request.columns if loose_key(name) not in used]
