from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.blobs import BlobRecord
from app.infra.database.records import JsonWithMessages, Record, new_id, now

# The names of a version's blobs.
ARTIFACT = "artifact"
HELD_OUT = "held_out"
CURVES = "curves"


class ModelRecord(Record):
    """Outlives its versions, so that a number is never used again. Users see it only with some."""

    __tablename__ = "models"
    holds_personal_data = False

    name: Mapped[str] = mapped_column(primary_key=True)
    last_number: Mapped[int]


class VersionRecord(Record):
    __tablename__ = "versions"
    holds_personal_data = True
    __table_args__ = (UniqueConstraint("model", "number"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    number: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)
    job_id: Mapped[str]
    task: Mapped[str]
    target: Mapped[str]
    artifact_sha256: Mapped[str]
    artifact_bytes: Mapped[int]
    # The training request, from which the version can be trained again.
    request: Mapped[dict[str, Any]] = mapped_column(deferred=True, deferred_group="documents")
    report: Mapped[dict[str, Any]] = mapped_column(
        JsonWithMessages, deferred=True, deferred_group="documents"
    )

    @property
    def dataset_ids(self) -> list[str]:
        """In the order in which training stacked them."""
        ids = self.request["dataset"]
        return [ids] if isinstance(ids, str) else ids


class VersionBlobRecord(BlobRecord):
    __tablename__ = "version_blobs"
    holds_personal_data = True

    owner: Mapped[str] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"))


class AliasRecord(Record):
    __tablename__ = "aliases"
    holds_personal_data = False
    __table_args__ = (
        ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    # Where it pointed before, oldest first.
    earlier_versions: Mapped[list[int]]
