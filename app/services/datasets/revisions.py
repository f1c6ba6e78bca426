"""Keeps work that read a dataset before an erasure from being stored after it."""

from collections.abc import Mapping
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.errors import ConflictError
from app.services.datasets.records import DatasetRecord


class OutdatedError(ConflictError):
    """What the work read has changed since. A job that raises this is run again."""


def revisions_read(db: Session) -> dict[str, int]:
    """By id, the revision of each dataset whose rows this transaction has loaded."""
    return cast(dict[str, int], db.info.setdefault("revisions", {}))


def require_unchanged(db: Session, revisions: Mapping[str, int]) -> None:
    """A dataset that has been deleted is not a change: whoever needs it will find that out."""
    if revisions:
        revised = select(DatasetRecord.id, DatasetRecord.revision).where(DatasetRecord.revision > 0)
        if any(revisions.get(id, latest) != latest for id, latest in db.execute(revised)):
            raise OutdatedError("dataset_changed")
