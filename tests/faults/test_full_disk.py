"""A file system that is really full. Mounting one takes root."""

import random
import shutil
import signal

import psycopg
import pytest

from tests.deployment import Deployment, eventually, ok, problem
from tests.faults.havoc import (
    BRIEF,
    assert_ended_once,
    capped_children,
    catch_child,
    filled,
    query,
    send,
    small_disk,
)
from tests.postgres import Cluster


def noise(rows):
    """A table that does not compress."""
    rng = random.Random(rows)
    return b"a,b\n" + b"".join(b"%r,%r\n" % (rng.random(), rng.random()) for _ in range(rows))


@pytest.fixture
def disks():
    with small_disk(48) as for_database, small_disk(8) as for_temporary_files:
        if not for_database:
            pytest.skip("This user may not mount a file system")
        yield for_database, for_temporary_files


@pytest.fixture
def api(request, backend, disks, tmp_path):
    cluster, url = None, f"sqlite:///{disks[0]}/scorecast.db"
    if backend == "postgres":
        # Only the tables are on the small disk: Postgres stops if its own log has no room.
        cluster = Cluster(request.getfixturevalue("postgres").binaries)
        (tables := disks[0] / "tables").mkdir()
        shutil.chown(tables, cluster.folder.owner())
        url = cluster.new_database()
        server, _, name = url.rpartition("/")
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
            connection.execute(f"ALTER DATABASE {name} SET TABLESPACE small")
    deployment = Deployment(tmp_path, url, worker_timeout_seconds=1.5)
    deployment.variables["TMPDIR"] = str(disks[1])
    try:
        yield deployment.serve()
    finally:
        deployment.close()
        if cluster:
            cluster.remove()


def test_a_full_disk_refuses_writes_whole_keeps_predicting_and_recovers(api, disks):
    dataset = api.upload()
    model = api.train(dataset)["model"]
    eventually(lambda: not capped_children(api.process))
    jobs = [ok(api.send_training(dataset, **BRIEF), 202)]
    child = catch_child(api.process)

    with filled(disks[0], leaving=200_000):
        problem(api.send_file(noise(150_000)), 507, "storage_full")
    with filled(disks[0]):
        send(signal.SIGCONT, child)
        eventually(lambda: api.get("/readyz").status_code == 503)
        problem(api.get("/readyz"), 503, "storage_full")
        for _ in range(5):
            answer = api.send_training(dataset)
            assert answer.status_code in (202, 507), answer.text
            jobs += [answer.json()] * answer.is_success
        eventually(lambda: not capped_children(api.process))
        assert api.predict(model)["version"] == 1
        assert ok(api.get("/v1/datasets"))["total"] == 1

    ok(api.get("/readyz"))
    for job in map(api.finish, jobs):
        assert job["status"] == "succeeded" or job["error"]["code"] == "storage_full", job
    assert_ended_once(api.deployment, jobs)
    assert ok(api.get("/v1/jobs"))["total"] == len(jobs) + 1
    assert query(api.deployment, "SELECT DISTINCT owner FROM dataset_blobs") == [(dataset,)]

    with filled(disks[1]):
        problem(api.send_file(noise(50_000)), 507, "storage_full")
        problem(api.send_file(noise(10)), 507, "storage_full")
        rows = {"rows": [{"a": 1, "b": 2}]}
        problem(api.post("/v1/datasets/from-rows", json=rows), 507, "storage_full")
        eventually(lambda: "temporary files" in api.get("/readyz").text)

    ok(api.get("/readyz"))
    assert api.train(api.upload())["version"] == 1
