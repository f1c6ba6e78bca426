from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.infra.database.blobs import BlobRecord
from app.infra.database.scope import WorkspaceRecord

# Parquet, in the columns of a `ScoredTable`: one row for each of the dataset's, in order.
PREDICTIONS = "predictions"


class BatchRecord(WorkspaceRecord):
    """Holds no copy of the students' rows: it is read beside its dataset, and goes with it."""

    __tablename__ = "batches"
    holds_personal_data = True

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    model: Mapped[str]
    version: Mapped[int]
    # The dataset's own header for the model's id column.
    id_header: Mapped[str | None]
    positive_class: Mapped[str | None]


class BatchBlobRecord(BlobRecord):
    __tablename__ = "batch_blobs"
    holds_personal_data = True

    owner: Mapped[str] = mapped_column(ForeignKey("batches.job_id", ondelete="CASCADE"))
