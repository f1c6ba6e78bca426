"""Keeps erased people out of later uploads and pulls, by keyed hashes of their ids."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra import encryption
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.datasets.people import (
    holding,
    id_columns,
    id_key,
    own_texts,
    redacted,
    rough_key,
    without_rows,
)
from app.services.datasets.records import ErasedPersonRecord
from app.services.datasets.stored import StoredTable
from app.tables.keys import loose_key

if TYPE_CHECKING:
    import polars as pl

ERASURE_NOTICES = ("erased_person", "erasures_not_checked")


def remember_erased(
    db: Session, job_id: str, id: str, columns: Sequence[str], settings: Settings, *, is_cased: bool
) -> None:
    encryption.ensure_key(settings)
    key = encryption.hashing_key(settings)
    db.add(
        ErasedPersonRecord(
            job_id=job_id,
            columns=list(columns),
            rough_digest=_digest(rough_key(id), key),
            digest=_digest(id_key(id, is_cased=is_cased), key),
            is_cased=is_cased,
            key_check=_digest("", key),
        )
    )


class _Erased(NamedTuple):
    job_id: str
    headers: frozenset[str]
    digest: str
    is_cased: bool


@dataclass(frozen=True)
class SuppressionList:
    """A workspace's erased people at one moment. Check `is_current` when storing what it passed."""

    ids: frozenset[str]
    # By rough digest, those that were hashed with this machine's key.
    people: dict[str, list[_Erased]]
    key: bytes = field(repr=False)

    @classmethod
    def load(cls, db: Session, settings: Settings) -> Self:
        records = db.scalars(select(ErasedPersonRecord)).all()
        key, people = encryption.hashing_key(settings) if records else b"", defaultdict(list)
        for each in records:
            if each.key_check == _digest("", key):
                headers = frozenset(map(loose_key, each.columns))
                erased = _Erased(each.job_id, headers, each.digest, each.is_cased)
                people[each.rough_digest].append(erased)
        return cls(frozenset(each.job_id for each in records), dict(people), key)

    def is_current(self, db: Session) -> bool:
        return self.ids.issuperset(db.scalars(select(ErasedPersonRecord.job_id)))

    def is_cased(self, id: str) -> bool:
        """Whether an earlier erasure found that letter case tells such ids apart."""
        return any(person.is_cased for person in self._like(id))

    def applied_to(self, stored: StoredTable) -> StoredTable:
        """Without erased people's rows, and with notices of them. It runs in a child."""
        known = [person for alike in self.people.values() for person in alike]
        if unchecked := len(self.ids) - len(known):
            notice = Message("erasures_not_checked", count=unchecked)
            stored = replace(stored, notices=[notice, *stored.notices])
        if not known:
            return stored
        from app.tables.row_lists import row_list

        table, notices = stored.open(), []
        theirs, jobs = np.zeros(stored.row_count, dtype=np.bool_), set()
        for name in id_columns(stored.columns, {h for each in known for h in each.headers}):
            labels, sure, doubted = table.labels(name), [], []
            for label, person in self._matches(labels):
                is_same = person.digest == _digest(
                    id_key(label, is_cased=person.is_cased), self.key
                )
                if is_same and loose_key(name) in person.headers:
                    sure.append(label)
                    jobs.add(person.job_id)
                else:
                    doubted.append(label)
            theirs |= holding(labels, sure)
            if (unsure := holding(labels, doubted) & ~theirs).any():
                places = row_list(table.source_rows[unsure])
                notices.append(Message("erased_person.perhaps", column=name, rows=places))
        if theirs.all():
            raise InvalidInputError("erased_person.only", jobs=sorted(jobs))
        if rows := np.flatnonzero(theirs).tolist():
            earlier = redacted(stored.notices, own_texts(table, rows))
            stored = without_rows(replace(stored, notices=earlier), table, rows)
            places = row_list(table.source_rows[theirs])
            notices.insert(0, Message("erased_person", rows=places, jobs=sorted(jobs)))
        return replace(stored, notices=[*notices, *stored.notices])

    def _matches(self, labels: "pl.Series") -> Iterator[tuple[str, _Erased]]:
        for label in labels.drop_nulls().unique().to_list():
            for person in self._like(label):
                yield label, person

    def _like(self, id: str) -> Sequence[_Erased]:
        return self.people.get(_digest(rough_key(id), self.key), ())


def _digest(text: str, key: bytes) -> str:
    return hashlib.blake2b(text.encode(), key=key, digest_size=16).hexdigest()
