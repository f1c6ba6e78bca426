import asyncio
import gc
import tracemalloc
import weakref

import pytest

from app.infra.database.lookups import LookupCache
from app.infra.errors import UnavailableError
from app.infra.memory import size_in_use
from app.infra.settings import MEGABYTE, Settings
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.services.registry import cache, versions
from tests.deployment import STUDENT, eventually, ok, sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def reads(monkeypatch):
    """The version numbers whose artifacts have been read from the database, in order."""
    numbers, read = [], versions.read_artifact

    def counted(db, name, number):
        numbers.append(number)
        return read(db, name, number)

    monkeypatch.setattr(versions, "read_artifact", counted)
    return numbers


@pytest.fixture
def models(api):
    """A cache of 1 MB over the server's database."""
    database = api.deployment.database()
    yield cache.ModelCache(database, LookupCache(database), Settings(model_cache_mb=1))
    database.close()


def test_a_stampede_loads_once_even_if_its_first_caller_hangs_up(models, model, reads):
    async def stampede():
        calls = [asyncio.create_task(models.get(model, v)) for v in ["1", "production"] * 25]
        while not reads:
            await asyncio.sleep(0)
        calls[0].cancel()
        return await asyncio.gather(*calls[1:])

    loaded = asyncio.run(stampede())

    assert reads == [1]
    assert all(each is loaded[0] for each in loaded)


def test_the_least_recently_used_go_when_the_bytes_run_out(
    api, students, models, model, reads, monkeypatch
):
    for _ in range(2):
        api.train(students, model=model)

    async def use():
        monkeypatch.setattr(cache, "OVERHEAD_BYTES", int(0.4 * MEGABYTE))
        for version in "1213132":
            await models.get(model, version)
        assert reads == [1, 2, 3, 2]
        # One that is larger than the whole cache is still served, and kept alone.
        monkeypatch.setattr(cache, "OVERHEAD_BYTES", 2 * MEGABYTE)
        for version in "112":
            await models.get(model, version)
        assert reads[4:] == [1, 2]

    asyncio.run(use())


def test_a_failed_load_is_not_remembered(models, model, monkeypatch):
    def fail(*_):
        raise UnavailableError("database_unavailable")

    async def fail_then_load():
        with monkeypatch.context() as patch, pytest.raises(UnavailableError):
            patch.setattr(versions, "read_artifact", fail)
            await models.get(model, "1")
        return await models.get(model, "1")

    assert asyncio.run(fail_then_load()).number == 1


def test_a_deleted_version_leaves_the_memory_of_an_idle_process(
    api, students, models, model, reads, monkeypatch
):
    monkeypatch.setattr(cache, "SWEEP_SECONDS", 0.01)
    api.train(students, model=model)

    async def load_and_delete():
        await models.get(model, "1")
        second = weakref.ref((await models.get(model, "2")).model)
        ok(api.delete(f"/v1/models/{model}/versions/2"), 204)
        await asyncio.to_thread(eventually, lambda: second() is None)
        await models.get(model, "1")

    asyncio.run(load_and_delete())

    assert reads == [1, 2]


def test_a_model_counts_for_the_memory_that_it_takes_once_used(api, students):
    version = api.train(students, algorithm="trees", effort="fast")
    data = api.get(f"/v1/models/{version['model']}/versions/1/artifact").content

    def used():
        predictor = Predictor.from_artifact(Artifact.from_bytes(data))
        size = size_in_use(predictor)
        predictor.predict_rows([STUDENT, dict.fromkeys(STUDENT)] * 50)
        return predictor, size

    used()
    tracemalloc.start()
    _kept, size = used()
    gc.collect()
    taken = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert size == pytest.approx(taken, rel=0.1)
