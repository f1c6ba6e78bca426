"""What each release stored still opens, and gives the answers that it gave then.

`0.1.0-messages` is a second database from 0.1.0, with a sentence in each place that can hold one.
"""

import html
import json
import lzma
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.engine.ensemble import AUTO
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from app.infra.database.connection import Database
from app.infra.database.records import Record
from app.infra.database.schema import migrate
from app.infra.errors import ConflictError
from app.infra.settings import Settings
from app.server.transfer import transfer
from tests.deployment import Deployment, ok
from tests.stored.record import DATABASE, KEYS, RELEASES, TASKS

FOLDERS = sorted(RELEASES.iterdir())


def calls_of(release):
    return json.loads((release / "answers.json").read_text(encoding="utf-8"))


def versions_of(release):
    return [call["answer"] for call in calls_of(release) if "artifact_sha256" in call["answer"]]


def assert_still(now, then, place):
    """An answer may gain fields, and another processor may round differently."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for name, value in then.items():
            assert_still(now[name], value, f"{place}.{name}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_still(*pair, f"{place}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-6, abs=1e-6), place
    else:
        assert now == then, place


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return request.param


def unpack(release, folder):
    (folder / DATABASE).parent.mkdir()
    (folder / DATABASE).write_bytes(lzma.decompress((release / "scorecast.db.xz").read_bytes()))


@contextmanager
def serving(release, folder):
    unpack(release, folder)
    with closing(Deployment(folder, **KEYS)) as deployment:
        yield deployment.serve()


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    with serving(release, tmp_path_factory.mktemp("stored")) as api:
        yield api


def test_every_algorithm_has_a_stored_version():
    stored = {(v["task"], v["algorithm"]) for folder in FOLDERS for v in versions_of(folder)}
    wanted = {(task, algorithm) for task in TASKS for algorithm in [AUTO, *ESTIMATORS]}
    wanted |= {("forecast", algorithm) for algorithm in FORECAST_PARAMS}

    assert wanted <= stored, "Run python -m tests.stored.record"


def test_rows_versions_and_predictions_are_the_same(release, upgraded):
    for call in calls_of(release):
        request = call["request"]
        assert_still(ok(upgraded.request(**request)), call["answer"], request["url"])


def test_the_card_is_still_drawn(release, upgraded):
    for version in versions_of(release):
        if version["algorithm"] == AUTO:
            address = "/v1/models/{model}/versions/{version}".format(**version)
            card = upgraded.get(f"{address}/card")

            assert card.status_code == 200, card.text
            assert ok(upgraded.get(f"{address}/summary"))["headline"] in html.unescape(card.text)
            assert "<svg" in card.text or "image/svg" in card.text


def test_a_stored_request_still_trains(release, upgraded):
    version = next(v for v in versions_of(release) if v["algorithm"] == "linear")
    request = version["request"] | {"model": "again"}

    job = upgraded.finish(upgraded.post("/v1/trainings", json=request))

    assert job["status"] == "succeeded", job


def test_a_stored_version_compares_batches_and_is_trained_like(release, upgraded):
    version = next(v for v in versions_of(release) if v["algorithm"] == "linear")
    name, leading = version["model"], version["importance"][0]["column"]
    rows = ok(upgraded.get(f"/v1/datasets/{version['dataset']}/rows"))["items"]

    def batch(rows):
        body = {"dataset": upgraded.upload(rows), "version": version["version"]}
        return upgraded.finish(upgraded.post(f"/v1/models/{name}/batch-predictions", json=body))

    assert batch(rows)["status"] == "succeeded"
    weakest = sorted(rows, key=lambda row: row[version["target"]])[: len(rows) // 3]
    assert batch(weakest)["status"] == "succeeded"
    assert batch([row | {leading: 0} for row in rows])["error"]["columns"] == [leading]
    again = upgraded.train(None, model=name, like=version["version"], target=None, algorithm=None)
    assert (again["task"], again["target"]) == (version["task"], version["target"])


def test_stored_sentences_have_their_cells_marked_and_columns_their_format(tmp_path):
    release, version = RELEASES / "0.1.0-messages", "/v1/models/marks/versions/1"
    with serving(release, tmp_path) as api:

        def everything():
            return "".join(api.get(address).text for address in ("/v1/jobs", "/v1/datasets"))

        shown = api.with_role("predict").get(version).text
        assert "Column 'quiz': [hidden] is not a number" in shown and "Zed" not in shown

        again = api.train(**ok(api.get(version))["request"] | {"model": "again"})
        typed, plain = (
            {"income": i, "mass": m, "quiz": 5} for i, m in [("25.500", "70 kg"), (25500, 70)]
        )
        first, second = api.predict(again["model"], [typed, plain])["predictions"]
        assert first["value"] == pytest.approx(second["value"])

        for person, cell in (("S003", "ask Zed"), ("S007", "The class 'chess club'")):
            assert cell in everything()
            erasure = api.post("/v1/erasures", json={"person": person, "columns": ["student_id"]})
            assert api.finish(erasure)["status"] == "succeeded"
            assert cell not in everything()


def test_a_release_moves_to_postgres_with_its_answers_and_its_waiting_jobs(postgres, tmp_path):
    release = RELEASES / "0.1.0"
    unpack(release, tmp_path)
    url, version = postgres.new_database(), next(v for v in versions_of(release) if v["features"])

    def move():
        process = deployment.start("move-to-postgres", database_url=url)
        return process.wait(60), process.log.read_text()

    with closing(Deployment(tmp_path, **KEYS)) as deployment:
        old = deployment.serve("--no-worker")
        waiting = ok(old.send_training(version["dataset"], target=version["target"]), 202)
        trail = ok(old.get("/v1/audit"))
        with pytest.raises(ConflictError, match="Stop the service"):
            transfer(deployment.database(), None)
        old.process.terminate()
        old.process.wait(60)
        with pytest.raises(ConflictError, match="not a Scorecast"):
            transfer(Database(Settings(data_dir=tmp_path / "empty")), None)

        status, said = move()
        assert status == 0, said
        new = deployment.serve(database_url=url)

        assert new.finish(waiting)["status"] == "succeeded"
        assert ok(new.get("/v1/audit", params={"until": waiting["created_at"]}))["total"] == (
            trail["total"] - 1
        )
        ok(new.delete(f"/v1/models/{waiting['model']}"), 204)
        for call in calls_of(release):
            assert_still(ok(new.request(**call["request"])), call["answer"], call["request"]["url"])
        with pytest.raises(ConflictError, match="empty one"):
            transfer(deployment.database(), Database(Settings(database_url=url)))


def test_a_release_on_postgres_is_migrated_as_on_sqlite(release, postgres, tmp_path):
    unpack(release, tmp_path)
    databases = [
        Database(Settings(data_dir=(tmp_path / DATABASE).parent, database_url=url))
        for url in (None, postgres.new_database())
    ]
    config, tables = Config(), sa.MetaData()
    config.set_main_option("script_location", "app.migrations:.")
    with databases[0].read() as old, databases[1].write() as new:
        config.attributes["connection"] = new.connection()
        command.upgrade(config, "0001")
        new.execute(sa.text("DELETE FROM change_counter"))
        tables.reflect(old.connection(), only=lambda name, _: name in Record.metadata.tables)
        for table in tables.sorted_tables:
            for row in old.execute(table.select()):
                filled = {name: value for name, value in row._asdict().items() if value is not None}
                new.execute(table.insert().values(filled))

    def contents(database):
        migrate(database)
        with closing(database), database.read() as db:
            ours = Record.metadata.sorted_tables
            return {t.name: db.execute(t.select().order_by(*t.primary_key)).all() for t in ours}

    on_sqlite, on_postgres = map(contents, databases)

    for name, rows in on_sqlite.items():
        assert len(rows) == len(on_postgres[name]) and all(r in on_postgres[name] for r in rows)
    assert {(row.workspace, row.owner == row.key_id) for row in on_sqlite["jobs"]} == {
        ("default", True)
    }
