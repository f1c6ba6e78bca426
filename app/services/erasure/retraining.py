"""Trains a version again as it was asked for, from its datasets without the person."""

import logging
from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from app.infra.errors import ScorecastError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.infra.traces import TracedError
from app.services.datasets.records import DatasetRecord
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.jobs.kinds import InChild
from app.services.registry.records import VersionRecord
from app.services.registry.versions import VersionContent
from app.services.training.job import TrainingInputs, fit_version
from app.services.training.schemas import TrainingRequest

logger = logging.getLogger(__name__)


def load_retraining(
    db: Session, version: VersionRecord, remainders: Mapping[str, StoredTable], settings: Settings
) -> TrainingInputs:
    """`remainders` stand in for the datasets that hold the person."""

    def table(id: str) -> StoredTable:
        return remainders.get(id) or load_table(db, id)

    request, future = TrainingRequest.model_validate(version.request), None
    if request.for_dataset:
        future = table(request.for_dataset) if db.get(DatasetRecord, request.for_dataset) else None
        if future is None or not future.row_count:
            request, future = TrainingRequest.model_validate(_without_future(version)), None
    return TrainingInputs(request, list(map(table, request.dataset_ids)), future, settings)


def _without_future(version: VersionRecord) -> dict[str, Any]:
    """The request with `for_dataset` replaced by its effect, so that no new column is needed."""
    request = {name: value for name, value in version.request.items() if name != "for_dataset"}
    excluded = version.report["excluded"]
    unfilled = [each["column"] for each in excluded if each["code"] == "not_in_for_dataset"]
    if request.get("features"):
        request["features"] = [feature["name"] for feature in version.report["features"]]
    elif unfilled:
        request["exclude"] = [*request.get("exclude", []), *unfilled]
    return request


def retrain(
    inputs: TrainingInputs, in_child: InChild, span: tuple[float, float]
) -> tuple[dict[str, Any], VersionContent] | Message:
    """The new version's request and content, or why there is none: nothing stops an erasure."""
    if not any(table.row_count for table in inputs.tables):
        return Message("no_rows.left")
    try:
        content = in_child(fit_version, inputs, span)
        return inputs.request.model_dump(mode="json", exclude_unset=True), content
    except ScorecastError as error:
        return error.message
    except TracedError:
        logger.exception("Retraining %s met a fault", inputs.request.model)
        return Message("internal_error.retraining")
