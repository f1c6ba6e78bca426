from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.blobs import BlobRecord
from app.infra.database.records import JsonWithMessages, new_id, now
from app.infra.database.scope import ModelBoundRecord, WorkspaceRecord

# The names of a version's blobs.
ARTIFACT = "artifact"
HELD_OUT = "held_out"
CURVES = "curves"


class ModelRecord(WorkspaceRecord):
    """Outlives its versions, so that a number is never used again. Users see it only with some."""

    __tablename__ = "models"
    holds_personal_data = False

    workspace: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    last_number: Mapped[int]


class VersionRecord(ModelBoundRecord):
    __tablename__ = "versions"
    holds_personal_data = True
    __table_args__ = (
        UniqueConstraint("workspace", "model", "number"),
        ForeignKeyConstraint(["workspace", "model"], ["models.workspace", "models.name"]),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    model: Mapped[str] = mapped_column()
    number: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)
    job_id: Mapped[str]
    task: Mapped[str]
    target: Mapped[str]
    # Whose rows it learned from. None if they were several owners'.
    rows_owner: Mapped[str | None]
    # Its classes, or the ids of its series, are people's names or numbers.
    names_people: Mapped[bool]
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


class AliasRecord(WorkspaceRecord):
    __tablename__ = "aliases"
    holds_personal_data = False
    __table_args__ = (
        ForeignKeyConstraint(
            ["workspace", "model", "version"],
            ["versions.workspace", "versions.model", "versions.number"],
        ),
    )

    workspace: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    # Where it pointed before, oldest first.
    earlier_versions: Mapped[list[int]]
    # Where a rollback would have led, had an erasure not deleted that version.
    erased_version: Mapped[int | None]
