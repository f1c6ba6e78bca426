"""A counter that tells every process when its cached keys and aliases are out of date.

A process trusts its caches for `TRUST_SECONDS` after it last read the counter, and a writer
waits that long before it acknowledges. So an acknowledged change holds everywhere.
"""

from sqlalchemy import select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.infra.database.records import Record

TRUST_SECONDS = 0.2


class ChangeCounterRecord(Record):
    __tablename__ = "change_counter"
    holds_personal_data = False

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    count: Mapped[int]


def announce(db: Session) -> None:
    """Mark this transaction as one that outdates what processes may have cached."""
    db.execute(update(ChangeCounterRecord).values(count=ChangeCounterRecord.count + 1))
    db.info["announced"] = True


def announced(db: Session) -> bool:
    return "announced" in db.info


def count(db: Session) -> int:
    return db.scalars(select(ChangeCounterRecord.count)).one()
