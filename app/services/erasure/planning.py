"""Works out everything that an erasure will store, so that one transaction can store it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.errors import NotFoundError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.batches.records import PREDICTIONS, BatchBlobRecord, BatchRecord
from app.services.datasets.revisions import require_unchanged
from app.services.datasets.service import load_table
from app.services.datasets.stored import StoredTable
from app.services.erasure import rows
from app.services.erasure.retraining import Retrained, load_retraining, retrain
from app.services.erasure.schemas import ErasureRequest
from app.services.erasure.search import SEARCH_SHARE, Search, aliases_by_version
from app.services.jobs.kinds import InChild
from app.services.registry.records import HELD_OUT, VersionBlobRecord, VersionRecord
from app.services.registry.versions import get_version

Span = tuple[float, float]
# Loads what it needs and gives the work to be done, outside the transaction.
Step = Callable[[Session], Callable[[InChild, Span], None]]


@dataclass
class Plan:
    search: Search
    settings: Settings
    # By the id of a dataset, of a batch's job, of a version that is kept, and of one that is not.
    remainders: dict[str, StoredTable] = field(default_factory=dict)
    predictions: dict[str, tuple[bytes, dict[str, int]]] = field(default_factory=dict)
    held_out: dict[str, bytes] = field(default_factory=dict)
    replacements: dict[str, Retrained | Message] = field(default_factory=dict)

    def is_complete(self, db: Session) -> bool:
        """Whether it covers all that is stored now."""
        return not self.search.new_datasets(db) and not self.steps_left(db)

    def steps_left(self, db: Session) -> list[Step]:
        """Call it only when every dataset has been searched."""
        search = self.search
        datasets = [each.id for each in search.datasets(db) if each.id not in self.remainders]
        batches = [each for each in search.batches(db) if each.job_id not in self.predictions]
        steps: list[Step] = [partial(self._cut_dataset, id) for id in datasets]
        steps += [partial(self._cut_batch, batch) for batch in batches]
        aliases = aliases_by_version(db)
        for version in search.versions(db):
            if not search.has_learned(version):
                if version.id not in self.held_out:
                    steps.append(partial(self._renumber, version, search.stacked_rows(version)))
            elif version.id not in self.replacements and version.id in aliases:
                steps.append(partial(self._retrain, version))
        return steps

    def _cut_dataset(self, id: str, db: Session) -> Callable[[InChild, Span], None]:
        inputs = load_table(db, id), self.search.findings[id].rows

        def work(in_child: InChild, span: Span) -> None:
            self.remainders[id] = in_child(rows.table_without, inputs, span)

        return work

    def _cut_batch(self, batch: BatchRecord, db: Session) -> Callable[[InChild, Span], None]:
        if not (stored := BatchBlobRecord.read(db, batch.job_id, PREDICTIONS)):
            raise NotFoundError("result_not_found")
        inputs = stored, self.search.findings[batch.dataset_id].rows

        def work(in_child: InChild, span: Span) -> None:
            self.predictions[batch.job_id] = in_child(rows.predictions_without, inputs, span)

        return work

    def _renumber(
        self, version: VersionRecord, theirs: list[int], db: Session
    ) -> Callable[[InChild, Span], None]:
        get_version(db, version.model, str(version.number))
        inputs = VersionBlobRecord.read(db, version.id, HELD_OUT), theirs

        def work(in_child: InChild, span: Span) -> None:
            self.held_out[version.id] = in_child(rows.held_out_without, inputs, span)

        return work

    def _retrain(self, version: VersionRecord, db: Session) -> Callable[[InChild, Span], None]:
        version = get_version(db, version.model, str(version.number))
        inputs = load_retraining(db, version, self.remainders, self.settings)

        def work(in_child: InChild, span: Span) -> None:
            self.replacements[version.id] = retrain(inputs, in_child, span)

        return work


def make_plan(
    inputs: tuple[ErasureRequest, Settings], database: Database, in_child: InChild
) -> Plan:
    """Goes round until nothing new has turned up, so a busy service doesn't make it start over."""
    request, settings = inputs
    plan = Plan(Search(request), settings)
    while True:
        plan.search.extend(database, in_child)
        with database.read() as db:
            if plan.search.new_datasets(db):
                continue
            if not (steps := plan.steps_left(db)):
                return plan
        share = (1 - SEARCH_SHARE) / len(steps)
        for done, step in enumerate(steps):
            with database.read() as db:
                require_unchanged(db, plan.search.revisions)
                try:
                    work = step(db)
                except NotFoundError:
                    continue  # It has been deleted meanwhile.
            start = SEARCH_SHARE + done * share
            work(in_child, (start, start + share))
