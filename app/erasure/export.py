"""What is held about one person. It is answered at once, as a job's result would be a copy."""

from collections.abc import Callable
from typing import Any

from app import children
from app.batches.records import PREDICTIONS, BatchBlobRecord
from app.database.connection import Database
from app.datasets.revisions import require_unchanged
from app.engine.estimator import Progress, no_progress
from app.erasure import rows
from app.erasure.schemas import (
    PersonalData,
    PersonalPredictions,
    PersonalRows,
    PersonalVersion,
    PersonRequest,
)
from app.erasure.search import Search, aliases_of, check_columns
from app.registry.records import HELD_OUT, VersionBlobRecord
from app.settings import Settings


def export_person(database: Database, request: PersonRequest, settings: Settings) -> PersonalData:
    limits = children.Limits("The export", "JOB", settings.job_seconds, settings.job_memory_mb)

    def in_child(
        function: Callable[[Any, Progress], Any], inputs: Any, span: tuple[float, float] = (0, 1)
    ) -> Any:
        return children.run(limits, function, inputs, no_progress)

    def entries(
        pick: Callable[[rows.FileRows, Progress], Any],
        blobs: type[BatchBlobRecord | VersionBlobRecord],
        owner: str,
        name: str,
        theirs: list[int],
    ) -> Any:
        with database.read() as db:
            # After an erasure, these places would be other people's.
            require_unchanged(db, search.revisions)
            stored = blobs.read(db, owner, name)
        return in_child(pick, (stored, theirs)) if stored else []

    with database.read() as db:
        check_columns(db, request)
    search = Search(request)
    while True:
        search.extend(database, in_child)
        with database.read() as db:
            if search.new_datasets(db):
                continue
            datasets, batches = search.datasets(db), search.batches(db)
            versions = [
                (version, aliases_of(db, version), search.stacked_rows(version))
                for version in search.versions(db)
                if search.has_learned(version)
            ]
            notices = list(search.notices(db))
        break

    found = {
        each.id: PersonalRows(
            dataset=each.id, name=each.name, rows=search.findings[each.id].cells, batches=[]
        )
        for each in datasets
    }
    for batch in batches:
        theirs = search.findings[batch.dataset_id].rows
        scored = entries(rows.predictions_of, BatchBlobRecord, batch.job_id, PREDICTIONS, theirs)
        found[batch.dataset_id].batches.append(
            PersonalPredictions(
                job=batch.job_id, model=batch.model, version=batch.version, predictions=scored
            )
        )
    return PersonalData(
        datasets_searched=search.searched_count,
        datasets=list(found.values()),
        versions=[
            PersonalVersion(
                model=version.model,
                version=version.number,
                aliases=aliases,
                held_out=entries(rows.held_out_of, VersionBlobRecord, version.id, HELD_OUT, theirs),
            )
            for version, aliases, theirs in versions
        ],
        notices=notices,
    )
