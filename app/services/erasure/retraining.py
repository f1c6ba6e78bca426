"""Trains a version again as it was asked for, from its datasets without the person."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from sqlalchemy.orm import Session

from app.infra.errors import ScorecastError
from app.infra.messages.message import Message, with_cells_hidden
from app.infra.settings import Settings
from app.infra.traces import TracedError
from app.services.datasets.records import DatasetRecord
from app.services.datasets.service import columns_of, get_dataset, load_table
from app.services.datasets.stored import StoredTable
from app.services.jobs.kinds import InChild
from app.services.registry.questions import Question
from app.services.registry.records import VersionRecord
from app.services.registry.versions import VersionContent
from app.services.training.inheritance import inherit
from app.services.training.job import TrainingInputs, fit_version
from app.services.training.schemas import TrainingRequest

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Retraining:
    inputs: TrainingInputs
    # What the new version shows: the user's own request, and what the old one had settled.
    request: dict[str, Any]
    report: dict[str, Any]


def load_retraining(
    db: Session, version: VersionRecord, remainders: Mapping[str, StoredTable], settings: Settings
) -> Retraining:
    """`remainders` stand in for the datasets that hold the person."""

    def table(id: str) -> StoredTable:
        return remainders.get(id) or load_table(db, id)

    given, future = {"model": version.model, "like": version.number}, None
    if (id := version.request.get("for_dataset")) and db.get(DatasetRecord, id):
        future = table(id)
        given, future = (given | {"for_dataset": id}, future) if future.row_count else (given, None)
    profiles = [columns_of(get_dataset(db, id)) for id in version.dataset_ids]
    request = inherit(TrainingRequest.model_validate(given), version, profiles)
    shown, report, pinned = request.model_dump(mode="json", exclude_unset=True), version.report, {}
    if version.task != "forecast":
        # Today's checks must not change the version, even one that an earlier release trained.
        doubted = [c for n in report["notices"] if n.code == "too_good" for c in n.facts["columns"]]
        pinned["include"] = [f["name"] for f in report["features"] if f["name"] not in doubted]
        if request.positive_class is None:
            pinned["positive_class"] = report["positive_class"]
    tables = list(map(table, request.dataset_ids))
    inputs = TrainingInputs(request.model_copy(update=pinned), tables, future, settings)
    kept: dict[str, Any] = {"names_people": version.names_people}
    if pinned.get("positive_class"):
        kept["positive_class_from"] = report.get("positive_class_from")
    return Retraining(inputs, shown, kept)


def differences(old: VersionRecord, content: VersionContent) -> Iterator[Message]:
    """A class or a column's variety may have been the person's alone, and gone with them."""
    before, after = old.report, content.report
    version = Message("version.name", model=old.model, number=old.number)
    if not Question.of(before, old.request).matches(Question.of(after, old.request)):
        yield Message("retrained_differently.classes", version=version)
    kept = {feature["name"] for feature in after.get("features", ())}
    if lost := [each["name"] for each in before.get("features", ()) if each["name"] not in kept]:
        yield Message("retrained_differently.columns", version=version, columns=lost)


def retrain(
    retraining: Retraining, in_child: InChild, span: tuple[float, float]
) -> tuple[dict[str, Any], VersionContent] | Message:
    """The new version's request and content, or why there is none: nothing stops an erasure."""
    inputs = retraining.inputs
    if not any(table.row_count for table in inputs.tables):
        return Message("no_rows.left")
    try:
        content = in_child(fit_version, inputs, span)
        return retraining.request, replace(content, report=content.report | retraining.report)
    except ScorecastError as error:
        # The erasure's job keeps this, and outlives the datasets.
        return cast(Message, with_cells_hidden(error.message))
    except TracedError:
        logger.exception("Retraining %s met a fault", inputs.request.model)
        return Message("internal_error.retraining")
