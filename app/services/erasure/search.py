"""Finds a person's rows in the datasets. Every other store goes by what is found here."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.database.scope import current_scope, every_workspace
from app.infra.errors import InvalidInputError, NotFoundError
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE
from app.services.datasets.people import redacted
from app.services.datasets.records import DatasetRecord
from app.services.datasets.revisions import require_unchanged, revisions_read
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.erasure.rows import SearchResult, find_person
from app.services.erasure.schemas import PersonRequest
from app.services.jobs.kinds import InChild
from app.tables.headers import find_column
from app.tables.keys import is_case_coded, loose_key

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


@dataclass
class Search:
    """Loads datasets in turn, never all at once, and can be taken up again for newer ones."""

    request: PersonRequest
    results: dict[str, SearchResult] = field(default_factory=dict)
    revisions: dict[str, int] = field(default_factory=dict)
    # The id in another letter case is another person.
    is_cased: bool = False

    def new_datasets(self, db: Session) -> list[str]:
        """Those still to be searched. Raises `OutdatedError` if a searched one has changed."""
        require_unchanged(db, self.revisions)
        ids = db.scalars(select(DatasetRecord.id).order_by(DatasetRecord.created_at))
        return [id for id in ids if id not in self.results]

    @contextmanager
    def completed(self, database: Database, in_child: InChild) -> Iterator[Session]:
        """A view of the database in which every dataset has been searched."""
        while True:
            with database.read() as db:
                if not (ids := self.new_datasets(db)):
                    yield db
                    return
            self._extend(ids, database, in_child)
            if not self.is_cased and _case_tells_apart(self.request.id, self.spellings):
                self.is_cased = True
                self.results = {id: each for id, each in self.results.items() if not each.spellings}

    def _extend(self, ids: list[str], database: Database, in_child: InChild) -> None:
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
            self.results |= in_child(
                find_person, (group, self.request, self.is_cased), (share, share)
            )

    @property
    def spellings(self) -> set[str]:
        return {spelling for result in self.results.values() for spelling in result.spellings}

    @property
    def searched_count(self) -> int:
        return sum(result.is_searched for result in self.results.values())

    def notices(self, db: Session) -> Iterator[Message]:
        """Whatever suggests that the request has missed something."""
        if not self.holders:
            yield Message("person_not_found", count=self.searched_count)
        if unused := _unused(self.request, _all_headers(db)):
            yield Message("column_not_found", columns=unused)
        results = self.results.items()
        if skipped := [id for id, result in results if not result.is_searched]:
            yield Message("datasets_not_searched", datasets=skipped)
        if places := [_place(id, name) for id, each in results for name in each.elsewhere]:
            yield Message("found_elsewhere", places=places)
        if places := [_place(id, name) for id, each in results for name in each.similar]:
            yield Message("similar_id", places=places)
        here, elsewhere = current_scope.get().workspace, select(DatasetRecord.workspace).distinct()
        with every_workspace():
            others = sorted(set(db.scalars(elsewhere)) - {here})
        if others:
            yield Message("other_workspaces", workspace=here, others=others)

    def redacted(self, document: Any, about: object) -> Any:
        """A JSON document without the id, or the person's text in any dataset named in `about`."""
        person, named = str(self.request.person), str(about)
        texts = [text for id in self.holders if id in named for text in self.results[id].own_texts]
        return redacted(document, (person, self.request.id, *texts), is_cased=self.is_cased)

    @property
    def holders(self) -> list[str]:
        """The ids of the datasets that hold the person."""
        return [id for id, result in self.results.items() if result.rows]


def _case_tells_apart(id: str, stored: set[str]) -> bool:
    """An id that was asked for all in one case may only have been typed so."""
    spellings = stored if id in (id.lower(), id.upper()) else stored | {id}
    return len(spellings) > 1 and any(map(is_case_coded, spellings))


def _all_headers(db: Session) -> list[str]:
    profiles = db.scalars(select(DatasetRecord.columns))
    return list(dict.fromkeys(column["name"] for columns in profiles for column in columns))


def _place(dataset_id: str, header: str) -> Message:
    return Message("header.of_dataset", header=header, dataset=dataset_id)


def _unused(request: PersonRequest, headers: list[str]) -> list[str]:
    used = {loose_key(header) for header in headers}
    return [name for name in request.columns if loose_key(name) not in used]
