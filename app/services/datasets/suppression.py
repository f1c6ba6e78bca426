"""Keeps erased people out of later uploads and pulls, by keyed hashes of their ids."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.engine.arrays import BoolArray
from app.infra import encryption
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message, without_cells
from app.infra.settings import Settings
from app.services.datasets.records import ErasedPersonRecord
from app.services.datasets.removal import own_texts, without_rows
from app.services.datasets.stored import StoredTable
from app.tables.columns import Column
from app.tables.keys import cased_key, loose_key, match_key

if TYPE_CHECKING:
    import polars as pl

ERASURE_NOTICES = ("erased_person", "erasures_not_checked")


class _Erased(NamedTuple):
    job_id: str
    headers: frozenset[str]
    digest: str
    exact_digest: str | None


def remember_erased(
    db: Session, job_id: str, id: str, columns: Sequence[str], settings: Settings, *, is_exact: bool
) -> None:
    encryption.ensure_key(settings)
    key = encryption.hashing_key(settings)
    db.add(
        ErasedPersonRecord(
            job_id=job_id,
            columns=list(columns),
            digest=_digest(match_key(id), key),
            exact_digest=_digest(cased_key(id), key) if is_exact else None,
            key_check=_digest("", key),
        )
    )


def erasure_ids(db: Session) -> frozenset[str]:
    return frozenset(db.scalars(select(ErasedPersonRecord.job_id)))


@dataclass(frozen=True)
class SuppressionList:
    """A workspace's erased people at one moment. Check `is_current` when storing what it passed."""

    ids: frozenset[str]
    # Those that were hashed with this machine's key.
    people: list[_Erased]
    key: bytes = field(repr=False)

    @classmethod
    def load(cls, db: Session, settings: Settings) -> Self:
        records = db.scalars(select(ErasedPersonRecord)).all()
        key = encryption.hashing_key(settings) if records else b""
        people = [
            _Erased(
                each.job_id, frozenset(map(loose_key, each.columns)), each.digest, each.exact_digest
            )
            for each in records
            if each.key_check == _digest("", key)
        ]
        return cls(frozenset(each.job_id for each in records), people, key)

    def is_current(self, db: Session) -> bool:
        return erasure_ids(db) <= self.ids

    def concerns(self, stored: StoredTable) -> bool:
        return len(self.ids) > len(self.people) or bool(self._id_columns(stored.columns))

    def applied_to(self, stored: StoredTable) -> StoredTable:
        """Without erased people's rows, and with notices of them. It runs in a child."""
        if unchecked := len(self.ids) - len(self.people):
            notice = Message("erasures_not_checked", count=unchecked)
            stored = replace(stored, notices=[notice, *stored.notices])
        if not (names := self._id_columns(stored.columns)):
            return stored
        from app.tables.row_lists import row_list

        table, notices = stored.open(), []
        theirs, jobs = np.zeros(stored.row_count, dtype=np.bool_), set()
        for name in names:
            labels, sure, doubted = table.labels(name), [], []
            for label, person in self._matches(labels):
                is_same = person.exact_digest in (None, _digest(cased_key(label), self.key))
                if is_same and loose_key(name) in person.headers:
                    sure.append(label)
                    jobs.add(person.job_id)
                else:
                    doubted.append(label)
            theirs |= _holding(labels, sure)
            if (unsure := _holding(labels, doubted) & ~theirs).any():
                places = row_list(table.source_rows[unsure])
                notices.append(Message("erased_person.perhaps", column=name, rows=places))
        if theirs.all():
            raise InvalidInputError("erased_person.only", jobs=sorted(jobs))
        if rows := np.flatnonzero(theirs).tolist():
            quoted = {match_key(Cell(text).text or "") for text in own_texts(table, rows)}
            earlier = without_cells(stored.notices, lambda text: match_key(text) in quoted)
            stored = without_rows(replace(stored, notices=earlier), table, rows)
            places = row_list(table.source_rows[theirs])
            notices.insert(0, Message("erased_person", rows=places, jobs=sorted(jobs)))
        return replace(stored, notices=[*notices, *stored.notices])

    def _id_columns(self, columns: Sequence[Column]) -> list[str]:
        """Those under an erasure's headers, and then any other that holds ids."""
        headers = {header for person in self.people for header in person.headers}
        named = [column.name for column in columns if loose_key(column.name) in headers]
        others = [column.name for column in columns if column.type == "id" and self.people]
        return list(dict.fromkeys(named + others))

    def _matches(self, labels: "pl.Series") -> Iterator[tuple[str, _Erased]]:
        by_digest = defaultdict(list)
        for person in self.people:
            by_digest[person.digest].append(person)
        for label in labels.drop_nulls().unique().to_list():
            for person in by_digest.get(_digest(match_key(label), self.key), ()):
                yield label, person


def _holding(labels: "pl.Series", wanted: list[str]) -> BoolArray:
    return labels.is_in(wanted).fill_null(False).to_numpy()


def _digest(text: str, key: bytes) -> str:
    return hashlib.blake2b(text.encode(), key=key, digest_size=16).hexdigest()
