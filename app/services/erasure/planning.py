"""Works out everything that an erasure will store, so that one transaction can store it."""

from collections.abc import Callable
from typing import Any

from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.errors import NotFoundError
from app.infra.settings import Settings
from app.services.datasets.revisions import require_unchanged
from app.services.datasets.suppression import SuppressionList
from app.services.erasure.schemas import ErasureRequest, PersonRequest
from app.services.erasure.search import SEARCH_SHARE, Search
from app.services.erasure.stores.batches import BatchStore
from app.services.erasure.stores.datasets import DatasetStore
from app.services.erasure.stores.jobs import JobStore
from app.services.erasure.stores.store import Store, Work
from app.services.erasure.stores.versions import VersionStore
from app.services.jobs.kinds import InChild

# In this order: a version is trained again on what is left of its datasets.
STORES: tuple[type[Store[Any]], ...] = (DatasetStore, BatchStore, VersionStore, JobStore)


class ErasurePlan:
    def __init__(self, database: Database, request: PersonRequest, settings: Settings) -> None:
        # Once `ab12` has gone, nothing else would show that `aB12` is someone else.
        is_cased = database.fetch(SuppressionList.load, settings).is_cased(request.id)
        self.search, self.settings = Search(request, is_cased=is_cased), settings
        self.prepared: dict[str, Any] = {}
        self.stores = [store(self.search, settings, self.prepared) for store in STORES]

    def is_complete(self, db: Session) -> bool:
        """Whether it covers all that is stored now."""
        return not self.search.new_datasets(db) and not self.steps_left(db)

    def steps_left(self, db: Session) -> dict[str, Callable[[Session], Work]]:
        """Call it only when every dataset has been searched."""
        steps = (step for store in self.stores for step in store.to_prepare(db).items())
        return {id: load for id, load in steps if id not in self.prepared}


def make_plan(
    inputs: tuple[ErasureRequest, Settings], database: Database, in_child: InChild
) -> ErasurePlan:
    """Goes round until nothing new has turned up, so a busy service doesn't make it start over."""
    plan = ErasurePlan(database, *inputs)
    while True:
        was_cased = plan.search.is_cased
        with plan.search.completed(database, in_child) as db:
            if plan.search.is_cased != was_cased:
                plan.prepared.clear()
            if not (steps := plan.steps_left(db)):
                return plan
        share = (1 - SEARCH_SHARE) / len(steps)
        for done, (id, load) in enumerate(steps.items()):
            with database.read() as db:
                require_unchanged(db, plan.search.revisions)
                try:
                    work = load(db)
                except NotFoundError:
                    continue  # It has been deleted meanwhile.
            start = SEARCH_SHARE + done * share
            plan.prepared[id] = work(in_child, (start, start + share))
