"""Two API servers and some workers over one database, which these tests share."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psycopg
import pytest
import sqlalchemy as sa

from tests.deployment import SLOW, Api, Deployment, eventually, ok, problem
from tests.faults.havoc import (
    BRIEF,
    assert_ended_once,
    catch_child,
    descendants,
    is_alive,
    query,
    send,
    start_worker,
    wait_for_log,
)
from tests.postgres import Cluster, free_port


@dataclass
class Site:
    deployment: Deployment
    cluster: Cluster | None
    api: Api
    other_api: Api
    dataset: str

    def only_worker(self):
        """The one worker that is left running, or a new one."""
        alive = [p for p in self.deployment.processes if "worker" in p.args and p.poll() is None]
        for spare in alive[1:]:
            spare.terminate()
            spare.wait(60)
        worker = alive[0] if alive else start_worker(self.deployment)
        wait_for_log(worker, "Waiting for jobs")
        return worker

    def submit(self, **fields):
        return ok(self.api.send_training(self.dataset, **fields), 202)

    def change_workflow(self, job, assignments):
        table = "dbos.workflow_status" if self.cluster else "workflow_status"
        change = f"UPDATE {table} SET {assignments} WHERE workflow_uuid = '{job['id']}'"
        self.deployment.database().execute(sa.text(change))


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def site(request, tmp_path_factory):
    """All three processes start at once on an empty database."""
    is_postgres = request.param == "postgres"
    # A cluster of its own, as it gets restarted.
    cluster = Cluster(request.getfixturevalue("postgres").binaries) if is_postgres else None
    deployment = Deployment(
        tmp_path_factory.mktemp("site"),
        cluster and cluster.new_database(),
        worker_timeout_seconds=1.5,
        drain_seconds=100,
    )
    deployment.process_group = 0
    try:
        ports = free_port(), free_port()
        servers = [deployment.start("serve", "--no-worker", "--port", port) for port in ports]
        deployment.start("worker")
        api, other_api = map(deployment.connect, servers, ports)
        yield Site(deployment, cluster, api, other_api, api.upload())
    finally:
        deployment.close()
        if cluster:
            cluster.remove()


def test_processes_that_start_at_once_migrate_once_and_make_one_key(site):
    site.only_worker()

    assert ok(site.other_api.get("/v1/keys"))["total"] == 1
    assert len(query(site.deployment, "SELECT * FROM alembic_version")) == 1


def test_an_alias_moved_under_load_holds_everywhere_once_acknowledged(site):
    site.only_worker()
    model = site.api.train(site.dataset)["model"]
    for _ in range(4):
        site.api.train(site.dataset, model=model)
    acknowledged, done = 1, threading.Event()

    def load(api):
        seen = set()
        while not done.is_set():
            least = acknowledged
            seen.add(version := api.predict(model)["version"])
            assert version >= least
        return seen

    with ThreadPoolExecutor(4) as threads:
        loads = [threads.submit(load, api) for api in (site.api, site.other_api) * 2]
        try:
            for number in range(2, 6):
                ok(site.api.put(f"/v1/models/{model}/aliases/production", json={"version": number}))
                acknowledged = number
                assert site.other_api.predict(model)["version"] == number
        finally:
            done.set()
    assert all(len(load.result()) > 1 for load in loads)


def test_jobs_pass_from_a_frozen_worker_which_comes_back_and_then_from_a_dead_one(site):
    first, job = site.only_worker(), site.submit(**BRIEF)
    child = catch_child(first)
    # A process that is frozen in the middle of a write would hold up the others as well.
    with site.deployment.database().write():
        send(signal.SIGSTOP, first.pid)
    try:
        send(signal.SIGCONT, child)
        second = start_worker(site.deployment)
        assert site.api.finish(job)["result"]["version"] == 1
        later = site.submit(**BRIEF)
        child = catch_child(second)
        family = descendants(second.pid)
        second.kill()
    finally:
        send(signal.SIGCONT, first.pid, child)

    assert site.api.finish(later)["result"]["version"] == 1
    wait_for_log(first, f"Job {job['id']}: ")
    assert_ended_once(site.deployment, [job, later])
    eventually(lambda: not any(map(is_alive, family)))


def test_a_job_that_the_queue_dropped_is_run_and_one_that_outlived_its_workers_fails(site):
    worker = site.only_worker()
    with site.deployment.database().write():
        send(signal.SIGSTOP, worker.pid)
    try:
        dropped, cursed = site.submit(), site.submit()
        [(owner,)] = query(site.deployment, "SELECT id FROM workers ORDER BY seen_at DESC LIMIT 1")
        site.change_workflow(dropped, f"status = 'PENDING', executor_id = '{owner}'")
        site.change_workflow(cursed, "recovery_attempts = 6")
    finally:
        send(signal.SIGCONT, worker.pid)

    assert site.api.finish(dropped)["status"] == "succeeded"
    assert site.api.finish(cursed)["error"]["code"] == "job_abandoned"
    eventually(lambda: not query(site.deployment, "SELECT 1 FROM {dbos}workflow_status"))
    assert not query(site.deployment, "SELECT 1 FROM {dbos}operation_outputs")


def test_work_goes_on_when_postgres_restarts(site):
    if not site.cluster:
        pytest.skip("SQLite has no server to restart")
    worker = site.only_worker()
    job = site.submit(**BRIEF)
    child = catch_child(worker)

    site.cluster.stop()
    try:
        send(signal.SIGCONT, child)
        eventually(lambda: not is_alive(child))
        refused = site.api.send_training(site.dataset)
        problem(refused, 503, "database_unavailable")
        assert refused.headers["retry-after"]
        problem(site.api.get("/readyz"), 503, "database_unavailable")
        ok(site.api.get("/healthz"))
    finally:
        site.cluster.start()

    ok(site.api.get("/readyz"))
    assert site.api.finish(job)["status"] == "succeeded"
    assert site.other_api.train(site.dataset)["version"] == 1
    assert worker.log.read_text().count(f"Job {job['id']} started") == 1
    assert_ended_once(site.deployment, [job])


def test_work_goes_on_after_postgres_was_read_only(site):
    if not site.cluster:
        pytest.skip("SQLite has no server to turn read-only")
    worker = site.only_worker()
    job = site.submit(**BRIEF)
    child = catch_child(worker)

    with psycopg.connect(site.deployment.settings["database_url"], autocommit=True) as admin:
        admin.execute("SET default_transaction_read_only = off")
        admin.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        try:
            admin.execute("SELECT pg_reload_conf()")
            eventually(lambda: site.api.get("/readyz").status_code == 503)
            send(signal.SIGCONT, child)
            eventually(lambda: not is_alive(child))
            problem(site.api.send_training(site.dataset), 503, "database_unavailable")
            ok(site.api.get("/v1/datasets"))
        finally:
            admin.execute("ALTER SYSTEM RESET default_transaction_read_only")
            admin.execute("SELECT pg_reload_conf()")

    assert site.api.finish(job)["status"] == "succeeded"
    assert site.other_api.train(site.dataset)["version"] == 1
    ok(site.api.get("/readyz"))
    assert_ended_once(site.deployment, [job])


def test_sigterm_to_the_group_finishes_what_it_can_takes_no_more_and_hands_back_the_rest(site):
    worker = site.only_worker()
    slow = site.submit(**SLOW)
    slow_child = catch_child(worker)
    brief = site.submit(**BRIEF)
    brief_child = catch_child(worker, other_than=[slow_child])
    waiting = site.submit()

    for _ in range(2):
        os.killpg(worker.pid, signal.SIGTERM)
        wait_for_log(worker, "Waiting for 2 job(s)")
    send(signal.SIGCONT, brief_child)
    assert site.api.finish(brief)["status"] == "succeeded"
    # Time for several polls of the queue, with a slot free.
    assert ok(site.api.get(f"/v1/jobs/{waiting['id']}?wait=0.6"))["status"] == "queued"
    send(signal.SIGCONT, slow_child)
    worker.send_signal(signal.SIGINT)

    assert worker.wait(60) == 0
    states = "SELECT workflow_uuid, status, recovery_attempts FROM {dbos}workflow_status"
    for job in (slow, waiting):
        assert (job["id"], "ENQUEUED", 0) in query(site.deployment, states)
    assert not query(site.deployment, "SELECT id FROM workers")
    eventually(lambda: not is_alive(slow_child))
