from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.blobs import BlobRecord
from app.infra.database.records import JsonWithMessages, Record, new_id, now
from app.infra.messages.message import Message


class DatasetRecord(Record):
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


class LineageRecord(Record):
    """A version that learned from a dataset, and so keeps it from being deleted."""

    __tablename__ = "lineage"
    holds_personal_data = False
    __table_args__ = (
        ForeignKeyConstraint(
            ["model", "version"], ["versions.model", "versions.number"], ondelete="CASCADE"
        ),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True, index=True)
