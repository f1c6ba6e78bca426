"""What is held about one person. It is answered at once, as a job's result would be a copy."""

from collections.abc import Callable, Mapping
from typing import Any

from app.engine.estimators.contract import Progress, no_progress
from app.infra import child_process
from app.infra.database.connection import Database
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.batches.records import PREDICTIONS, BatchBlobRecord
from app.services.datasets.revisions import require_unchanged
from app.services.erasure import rows
from app.services.erasure.schemas import (
    PersonalData,
    PersonalPredictions,
    PersonalRows,
    PersonalVersion,
    PersonRequest,
)
from app.services.erasure.search import GROUP_BYTES, Search, aliases_by_version, check_columns
from app.services.registry.records import HELD_OUT, VersionBlobRecord


def export_person(database: Database, request: PersonRequest, settings: Settings) -> PersonalData:
    limits = child_process.Limits.of_job(Message("activity.export"), settings)

    def in_child(
        function: Callable[[Any, Progress], Any], inputs: Any, span: tuple[float, float] = (0, 1)
    ) -> Any:
        return child_process.run(limits, function, inputs, no_progress)

    def entries(
        pick: rows.Pick,
        blobs: type[BatchBlobRecord | VersionBlobRecord],
        name: str,
        places: Mapping[str, list[int]],
    ) -> dict[str, rows.Entries]:
        """By owner, the entries at these places in its blob. Small blobs share a child."""
        picked: dict[str, rows.Entries] = {}
        waiting = list(places)
        while waiting:
            group, size = {}, 0
            with database.read() as db:
                # After an erasure, these places would be other people's.
                require_unchanged(db, search.revisions)
                while waiting and size < GROUP_BYTES:
                    owner = waiting.pop()
                    stored = blobs.read(db, owner, name)
                    group[owner] = stored, places[owner]
                    size += len(stored)
            picked |= child_process.run(limits, rows.pick_from_each, pick, group)
        return picked

    with database.read() as db:
        check_columns(db, request)
    search = Search(request)
    while True:
        search.extend(database, in_child)
        with database.read() as db:
            if search.new_datasets(db):
                continue
            datasets, batches = search.datasets(db), search.batches(db)
            versions = list(filter(search.has_learned, search.versions(db)))
            aliases = aliases_by_version(db)
            notices = list(search.notices(db))
        break

    found = {
        each.id: PersonalRows(
            dataset=each.id, name=each.name, rows=search.findings[each.id].cells, batches=[]
        )
        for each in datasets
    }
    in_batches = {batch.job_id: search.findings[batch.dataset_id].rows for batch in batches}
    scored = entries(rows.predictions_of, BatchBlobRecord, PREDICTIONS, in_batches)
    in_versions = {version.id: search.stacked_rows(version) for version in versions}
    held_out = entries(rows.held_out_of, VersionBlobRecord, HELD_OUT, in_versions)
    for batch in batches:
        found[batch.dataset_id].batches.append(
            PersonalPredictions(
                job=batch.job_id,
                model=batch.model,
                version=batch.version,
                predictions=scored[batch.job_id],
            )
        )
    return PersonalData(
        datasets_searched=search.searched_count,
        datasets=list(found.values()),
        versions=[
            PersonalVersion(
                model=version.model,
                version=version.number,
                aliases=aliases.get(version.id, []),
                held_out=held_out[version.id],
            )
            for version in versions
        ],
        notices=notices,
    )
