from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.blobs import BlobRecord
from app.infra.database.records import JsonWithMessages, new_id, now
from app.infra.database.scope import OwnedRecord, WorkspaceRecord
from app.infra.messages.message import Message


class DatasetRecord(OwnedRecord):
    __tablename__ = "datasets"
    holds_personal_data = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    key_id: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    row_count: Mapped[int]
    columns: Mapped[list[Any]]
    notices: Mapped[list[Message]] = mapped_column(JsonWithMessages)
    source: Mapped[dict[str, Any] | None]
    # The first row of each Parquet part; a part's blob is named by that number.
    part_starts: Mapped[list[int]]
    # How many erasures have taken rows out. Nothing else changes a dataset's rows.
    revision: Mapped[int] = mapped_column(default=0)


class DatasetBlobRecord(BlobRecord):
    __tablename__ = "dataset_blobs"
    holds_personal_data = True

    owner: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"))


class LineageRecord(WorkspaceRecord):
    """A version that learned from a dataset, and so keeps it from being deleted."""

    __tablename__ = "lineage"
    holds_personal_data = False
    __table_args__ = (
        ForeignKeyConstraint(
            ["workspace", "model", "version"],
            ["versions.workspace", "versions.model", "versions.number"],
            ondelete="CASCADE",
        ),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True, index=True)


class ErasedPersonRecord(WorkspaceRecord):
    """A keyed hash of an erased id, by which later tables are checked. The key is not stored."""

    __tablename__ = "erased_people"
    holds_personal_data = False

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    # The headers that the id went by.
    columns: Mapped[list[str]]
    # Of the id without its case and leading zeros, and as it has to match.
    rough_digest: Mapped[str]
    digest: Mapped[str]
    # The id in another letter case is another person.
    is_cased: Mapped[bool]
    # The digest of no text, which shows whether the secret key is still the same.
    key_check: Mapped[str]
