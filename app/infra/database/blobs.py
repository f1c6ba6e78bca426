"""Named byte strings of any size, stored in chunks beside the record that owns them."""

import itertools
from typing import IO

from sqlalchemy import LargeBinary, PrimaryKeyConstraint, delete, insert, select
from sqlalchemy.orm import Mapped, Session, declared_attr, mapped_column

from app.infra.database.records import Record

# Postgres accepts a value of hundreds of megabytes that neither SELECT nor pg_dump can read back.
CHUNK_BYTES = 4 * 1024 * 1024


class BlobRecord(Record):
    """A subclass gives `owner` a foreign key that cascades, so no blob outlives its owner."""

    __abstract__ = True

    owner: Mapped[str]
    name: Mapped[str]
    position: Mapped[int]
    data: Mapped[bytes] = mapped_column(LargeBinary)

    @declared_attr.directive
    def __table_args__(cls) -> tuple[PrimaryKeyConstraint]:
        return (PrimaryKeyConstraint("owner", "name", "position"),)

    @classmethod
    def write(cls, db: Session, owner: str, name: str, data: bytes) -> None:
        for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
            chunk = data[start : start + CHUNK_BYTES]
            db.execute(insert(cls).values(owner=owner, name=name, position=position, data=chunk))

    @classmethod
    def read(cls, db: Session, owner: str, name: str) -> bytes:
        chunks = select(cls.data).where(cls.owner == owner, cls.name == name)
        return b"".join(db.scalars(chunks.order_by(cls.position)))

    @classmethod
    def copy_to(cls, db: Session, owner: str, name: str, file: IO[bytes]) -> tuple[int, int]:
        """Append it to the file, a chunk at a time. Gives where it starts, and its size."""
        start, chunks = file.tell(), select(cls.data).filter_by(owner=owner, name=name)
        for position in itertools.count():
            if file.write(db.scalar(chunks.filter_by(position=position)) or b"") < CHUNK_BYTES:
                break
        return start, file.tell() - start

    @classmethod
    def replace(cls, db: Session, owner: str, name: str, data: bytes) -> None:
        db.execute(delete(cls).where(cls.owner == owner, cls.name == name))
        cls.write(db, owner, name, data)

    @classmethod
    def clear(cls, db: Session, owner: str) -> None:
        db.execute(delete(cls).where(cls.owner == owner))
