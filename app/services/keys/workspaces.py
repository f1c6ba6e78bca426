"""A workspace has no record of its own: it exists while something belongs to it."""

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.infra.database.scope import every_workspace
from app.services.access.records import KeyRecord
from app.services.datasets.records import DatasetRecord
from app.services.keys.schemas import Workspace
from app.services.registry.records import VersionRecord


def describe_workspaces(db: Session) -> list[Workspace]:
    queries = {
        "keys": select(KeyRecord.workspace, func.count()).where(KeyRecord.revoked_at.is_(None)),
        "datasets": select(DatasetRecord.workspace, func.count()),
        "models": select(VersionRecord.workspace, func.count(distinct(VersionRecord.model))),
    }
    with every_workspace():
        counts = {
            kind: dict(db.execute(query.group_by("workspace")).all())
            for kind, query in queries.items()
        }
    return [
        Workspace(name=name, **{kind: found.get(name, 0) for kind, found in counts.items()})
        for name in sorted({*counts["keys"], *counts["datasets"]})
    ]
