"""Loaded models, kept in the process up to a limit in bytes."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.database.connection import Database
from app.infra.database.lookups import LookupCache
from app.infra.database.scope import Scope, current_scope, every_workspace, whole_workspace, within
from app.infra.errors import InvalidInputError, NotFoundError, ScorecastError
from app.infra.memory import size_in_use
from app.infra.settings import MEGABYTE, Settings
from app.predictors.artifact import Artifact
from app.predictors.forecasts.forecaster import Forecaster
from app.predictors.inference.predictor import Predictor
from app.services.registry import versions
from app.services.registry.records import VersionRecord

# What libraries and the allocator keep for each model, out of sight.
OVERHEAD_BYTES = 32 * 1024
SWEEP_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class LoadedVersion:
    name: str
    number: int
    model: Predictor | Forecaster
    size: int
    rows_owner: str | None
    names_people: bool

    @property
    def shows_rows(self) -> bool:
        """Whether the caller may read the rows that it learned from."""
        return current_scope.get().sees_rows_of(self.rows_owner)

    @property
    def predictor(self) -> Predictor:
        if isinstance(self.model, Forecaster):
            raise InvalidInputError("wrong_task.predict", model=self.name, version=self.number)
        if self.names_people:
            versions.check_answers_visible(self.model.task, self.names_people, self.rows_owner)
        return self.model

    @property
    def forecaster(self) -> Forecaster:
        if isinstance(self.model, Predictor):
            raise InvalidInputError("wrong_task.forecast", model=self.name, version=self.number)
        return self.model


class ModelCache:
    """Used from the event loop only. A version never changes; what an alias means does."""

    def __init__(self, database: Database, lookups: LookupCache, settings: Settings) -> None:
        self._database = database
        self._lookups = lookups
        self._capacity = settings.model_cache_mb * MEGABYTE
        self._size = 0
        self._loaded: OrderedDict[str, LoadedVersion] = OrderedDict()
        self._loading: dict[str, asyncio.Task[LoadedVersion]] = {}
        self._sweeper: asyncio.Task[None] | None = None

    async def get(self, name: str, reference: str) -> LoadedVersion:
        place = current_scope.get().workspace, name, reference
        version_id, number = await self._lookups.get(_resolve, *place)
        if (loaded := self._loaded.get(version_id)) is not None:
            self._loaded.move_to_end(version_id)
            return loaded
        if version_id not in self._loading:
            self._loading[version_id] = asyncio.create_task(self._admit(version_id, name, number))
        try:
            # One load serves everyone who is waiting, even if the first of them hangs up.
            return await asyncio.shield(self._loading[version_id])
        except NotFoundError:
            # An erasure moves an alias and deletes its version at once; the look-up is catching up.
            await asyncio.sleep(changes.TRUST_SECONDS)
            if await self._lookups.get(_resolve, *place) == (version_id, number):
                raise
            return await self.get(name, reference)

    async def _admit(self, version_id: str, name: str, number: int) -> LoadedVersion:
        try:
            loaded = await asyncio.to_thread(self._load, name, number)
        finally:
            del self._loading[version_id]
        self._loaded[version_id] = loaded
        self._size += loaded.size
        while self._size > self._capacity and len(self._loaded) > 1:
            self._size -= self._loaded.popitem(last=False)[1].size
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._drop_deleted())
        return loaded

    async def _drop_deleted(self) -> None:
        """A model may hold the rows of someone who has been erased, so it goes with its version."""
        while self._loaded:
            await asyncio.sleep(SWEEP_SECONDS)
            with suppress(ScorecastError):
                deleted = set(self._loaded) - await asyncio.to_thread(self._stored_ids)
                self._size -= sum(self._loaded.pop(id).size for id in deleted & set(self._loaded))

    def _stored_ids(self) -> set[str]:
        with every_workspace(), self._database.read() as db:
            return set(db.scalars(select(VersionRecord.id)))

    def _load(self, name: str, number: int) -> LoadedVersion:
        # It is loaded for everyone, whoever asked first.
        with whole_workspace(), self._database.read() as db:
            version = versions.get_version(db, name, number)
            data = versions.read_artifact(db, name, number)
        artifact = Artifact.from_bytes(data)
        model = (Forecaster if artifact.kind == "forecast" else Predictor).from_artifact(artifact)
        size = size_in_use(model) + OVERHEAD_BYTES
        return LoadedVersion(name, number, model, size, version.rows_owner, version.names_people)


def _resolve(db: Session, workspace: str | None, name: str, reference: str) -> tuple[str, int]:
    with within(Scope(workspace)):
        version = versions.get_version(db, name, reference)
    return version.id, version.number
