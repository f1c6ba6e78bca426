"""What is held about one person. It is answered at once, as a job's result would be a copy."""

from collections.abc import Callable
from typing import Any

from app.engine.estimators.contract import no_progress
from app.infra import child_process
from app.infra.database.connection import Database
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.datasets.revisions import require_unchanged
from app.services.erasure import rows
from app.services.erasure.planning import ErasurePlan
from app.services.erasure.schemas import PersonalData, PersonRequest
from app.services.erasure.search import GROUP_BYTES, check_columns


def export_person(database: Database, request: PersonRequest, settings: Settings) -> PersonalData:
    limits = child_process.Limits.of_job(Message("activity.export"), settings)

    def in_child(function: Callable[..., Any], inputs: Any, span: object = None) -> Any:
        return child_process.run(limits, function, inputs, no_progress)

    with database.read() as db:
        check_columns(db, request)
    plan = ErasurePlan(database, request, settings)
    with plan.search.completed(database, in_child) as db:
        searched, notices = plan.search.searched_count, list(plan.search.notices(db))
        found = PersonalData(datasets_searched=searched, datasets=[], versions=[], notices=notices)
        waiting = [excerpt for store in plan.stores for excerpt in store.export(db, found)]
    # Small blobs share a child.
    while waiting:
        targets, files, size = [], [], 0
        with database.read() as db:
            # After an erasure, these places would be other people's.
            require_unchanged(db, plan.search.revisions)
            while waiting and size < GROUP_BYTES:
                read, pick, places, into = waiting.pop()
                files.append((pick, (stored := read(db), places)))
                targets.append(into)
                size += len(stored)
        for into, entries in zip(targets, in_child(rows.pick_from_each, files), strict=True):
            into += entries
    return found
