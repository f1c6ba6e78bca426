"""Faults at full size, with real processes on loopback: python -m benchmarks.soak [SCENARIO...]

Linux only. Every scenario checks its promise, and stops the run if it is broken.
"""

import argparse
import hashlib
import io
import itertools
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.measure import markdown_table
from tests.deployment import SCORECAST, SLOW, Deployment, eventually, ok, problem
from tests.faults import havoc
from tests.postgres import Cluster, find_binaries, free_port

KILLS, OUTAGE_SECONDS = 1000, 40
QUICK = {"algorithm": "bp", "params": {"hidden": 15, "epochs": 150, "goal": 0}}
# In percent.
VICTIMS = {"job's process": 45, "worker": 30, "fork server": 10, "API": 15}


def seconds_until(check):
    start = time.monotonic()
    eventually(check, 300)
    return time.monotonic() - start


def takeover(deployment, cluster):
    """With the default timeouts, and a worker that dies for good."""
    api = deployment.serve("--no-worker")
    dataset, first = api.upload(), havoc.start_worker(deployment)
    job = ok(api.send_training(dataset, **SLOW), 202)
    havoc.wait_for_log(first, f"Job {job['id']} started")
    first.kill()
    second = deployment.start("worker")
    seconds = seconds_until(lambda: f"Job {job['id']} started" in second.log.read_text())
    yield "SIGKILL of the only worker, to its job running on one started then", f"{seconds:.1f} s"

    slowest = 0
    for _ in range(10):
        eventually(lambda job=job: havoc.job_now(api, job)["progress"] > 0)
        [child], start = havoc.capped_children(second), time.monotonic()
        ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
        eventually(lambda child=child: not havoc.is_alive(child))
        slowest = max(slowest, time.monotonic() - start)
        job = ok(api.send_training(dataset, **SLOW), 202)
    yield "Cancel, to the job's process gone (slowest of 10)", f"{slowest:.2f} s"

    second.kill()
    restarts = 7
    for _ in range(restarts):
        worker = deployment.start("worker", drain_seconds=0.1, worker_timeout_seconds=1.5)
        havoc.wait_for_log(worker, f"Job {job['id']} started")
        worker.terminate()
        assert worker.wait(60) == 0
    assert havoc.job_now(api, job)["status"] == "running"
    yield f"One job after {restarts} restarts by SIGTERM", "still runs"

    havoc.start_worker(deployment, job_memory_mb=100)
    assert api.finish(job)["error"]["code"] == "memory_limit"


def outage(deployment, cluster):
    if not cluster:
        return
    api = deployment.serve()
    dataset = api.upload()
    job = ok(api.send_training(dataset, **havoc.BRIEF), 202)
    with havoc.frozen(havoc.catch_child(api.process)):
        cluster.stop()
    time.sleep(OUTAGE_SECONDS)
    problem(api.get("/readyz"), 503)
    cluster.start()
    start = time.monotonic()
    api.train(dataset)
    assert api.finish(job)["status"] == "succeeded"
    seconds = time.monotonic() - start
    yield f"End of a {OUTAGE_SECONDS} s outage, to a new job done", f"{seconds:.1f} s"

    # Postgres ends this session, so the transaction can't be closed in good order.
    with suppress(Exception), deployment.database().write():
        start = time.monotonic()
        answer = api.send_training(dataset)
        seconds = time.monotonic() - start
    assert api.finish(answer)["status"] == "succeeded"
    yield "A writer frozen in its turn, to the next write done", f"{seconds:.1f} s"


def random_kills(deployment, cluster):
    """Two APIs and three workers. Whatever is killed is started again, as a supervisor would."""
    deployment.settings |= {"worker_timeout_seconds": 4, "admin_key": "the soak's own key"}
    rng, ports = random.Random(7), [free_port(), free_port()]
    servers = [deployment.start("serve", "--no-worker", "--port", port) for port in ports]
    workers = [deployment.start("worker") for _ in range(3)]
    apis = list(map(deployment.connect, servers, ports))
    # Three owners in two workspaces. Each has a client for either server, and a dataset.
    owners = []
    for workspace in ("north", "north", "south"):
        first = apis[0].with_role("train", workspace=workspace)
        owners.append(([first, apis[1].with_key(first.key)], dataset := first.upload()))
        first.train(dataset, model="scorer")

    def send(api, dataset, number):
        """Every fourth job is a batch, which has a queue of its own."""
        headers = {"Idempotency-Key": str(number)}
        if number % 4 == 3:
            path = "/v1/models/scorer/batch-predictions"
            return api.post(path, json={"dataset": dataset}, headers=headers)
        return api.send_training(
            dataset, headers, model=f"model-{number % 5}", seed=number, **QUICK
        )

    def submit(number):
        """As a careful client does: the same Idempotency-Key until some server has answered."""
        clients, dataset = owners[number % 3]
        for attempt in range(number, number + 3000):
            with suppress(httpx.TransportError):
                return ok(send(clients[attempt % 2], dataset, number), 202)
            time.sleep(0.1)
        raise AssertionError("No server answered")

    def busy():
        return [worker for worker in workers if havoc.capped_children(worker)]

    def kill(victim):
        """Workers and their processes are hit only while they have a job."""
        if victim == "API":
            at = rng.randrange(2)
            servers[at].kill()
            servers[at].wait()
            servers[at] = deployment.start("serve", "--no-worker", "--port", ports[at])
            return True
        if not (candidates := busy()):
            return False
        worker = rng.choice(candidates)
        if victim == "worker":
            worker.kill()
            workers[workers.index(worker)] = deployment.start("worker")
            return True
        find = havoc.fork_servers if victim == "fork server" else havoc.capped_children
        havoc.send(signal.SIGKILL, *(pids := find(worker)[:1]))
        return bool(pids)

    victims = list(Counter(VICTIMS).elements()) * (KILLS // 100)
    rng.shuffle(victims)
    numbers, submitted = itertools.count(), []
    unfinished = "SELECT 1 FROM jobs WHERE status IN ('queued', 'running', 'committed')"
    with ThreadPoolExecutor(4) as clients:
        for victim in victims:
            # Jobs must keep ending, or no kill would land near a commit.
            eventually(
                lambda: time.sleep(0.1) or len(havoc.query(deployment, unfinished)) <= 8, 300
            )
            submitted += [clients.submit(submit, next(numbers)) for _ in range(2)]
            time.sleep(rng.uniform(0, 0.3))
            while not kill(victim):
                time.sleep(0.05)
                if all(s.done() for s in submitted) and not havoc.query(deployment, unfinished):
                    submitted.append(clients.submit(submit, next(numbers)))
    jobs = [each.result() for each in submitted]
    seconds = seconds_until(lambda: time.sleep(0.3) or not havoc.query(deployment, unfinished))

    deployment.connect(servers[0], ports[0])
    readers = [clients[0] for clients, _ in owners[1:]]
    pages = [{"limit": 1000, "offset": offset} for offset in range(0, len(jobs) + 3, 1000)]
    listed = [ok(api.get("/v1/jobs", params=page))["items"] for api in readers for page in pages]
    ended = [
        job
        for page in listed
        for job in page
        if (job["kind"], job["model"]) != ("training", "scorer")
    ]
    assert sorted(job["id"] for job in ended) == sorted({job["id"] for job in jobs})
    assert len(ended) == len(jobs)
    havoc.assert_ended_once(deployment, jobs)
    numbering = "SELECT count(*), max(number) FROM versions GROUP BY workspace, model"
    assert all(count == last for count, last in havoc.query(deployment, numbering))
    failures = Counter(job["error"]["code"] for job in ended if job["error"])
    assert set(failures) <= {"process_died", "job_abandoned"}, failures
    for api, number in itertools.product(readers, range(5)):
        api.predict(f"model-{number}")
    outcome = [f"{len(jobs) - failures.total()} of {len(jobs)} succeeded"]
    outcome += [f"{count} `{code}`" for code, count in failures.items()]
    yield f"{KILLS:,} random kills: jobs, none lost, doubled or stuck", ", ".join(outcome)
    yield "The last kill, to the last job done", f"{seconds:.0f} s"


def restore(deployment, cluster):
    """1,000,000 rows of 50 columns: the limits on rows and cells, and nearly that on bytes."""
    cells = np.random.default_rng(7).integers(1000, size=(1_000_000, 50), dtype=np.int16)
    pl.DataFrame(cells).write_csv(file := io.BytesIO())
    api = deployment.serve()
    api.timeout = 600
    dataset, model = api.upload(file.getvalue()), api.train(api.upload())["model"]

    (folder := deployment.folder / "restored").mkdir()
    (folder / "data").mkdir()
    shutil.copy(deployment.folder / "data" / "admin.key", folder / "data")
    copy = Deployment(folder, cluster and cluster.new_database())
    backup, start = deployment.folder / "backup", time.monotonic()
    if cluster:
        url = deployment.settings["database_url"]
        _run(cluster.binaries / "pg_dump", "--format=custom", "--file", backup, url)
        backed_up = time.monotonic()
        url = copy.settings["database_url"]
        _run(cluster.binaries / "pg_restore", "--no-owner", "--dbname", url, backup)
    else:
        _run(SCORECAST, "backup", backup, env=deployment.environment())
        backed_up = time.monotonic()
        shutil.copy(backup, folder / "data" / "scorecast.db")
    times = f"{backed_up - start:.1f} s, {time.monotonic() - backed_up:.1f} s"

    with closing(copy):
        restored = copy.serve()
        assert _digest_of_tables(copy) == _digest_of_tables(deployment)
        last = ok(restored.get(f"/v1/datasets/{dataset}/rows", params={"offset": 999_999}))
        assert list(last["items"][0].values()) == cells[-1].tolist()
        assert restored.predict(model) == api.predict(model)
        assert restored.train(restored.upload(), model=model)["version"] == 2
    size = f"{backup.stat().st_size / 1e6:.0f} MB"
    yield f"Back up and restore a {file.tell() / 1e6:.0f} MB upload", f"{size}; {times}"


def _run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def _digest_of_tables(deployment):
    chunks = havoc.query(
        deployment, "SELECT data FROM dataset_blobs ORDER BY owner, name, position"
    )
    return hashlib.sha256(b"".join(data for (data,) in chunks)).digest()


SCENARIOS = {each.__name__: each for each in (takeover, outage, random_kills, restore)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--only", choices=["sqlite", "postgres"], help="by default both")
    options = parser.parse_args()
    scenarios = [SCENARIOS[name] for name in options.scenarios or SCENARIOS]
    figures, postgres = {}, Cluster(find_binaries())
    try:
        for scenario in scenarios:
            for column, cluster in enumerate((None, postgres)):
                if options.only == ("sqlite" if cluster else "postgres"):
                    continue
                # A failure leaves the folder, with the processes' logs.
                folder = Path(tempfile.mkdtemp(prefix="scorecast-soak-"))
                with closing(Deployment(folder, cluster and cluster.new_database())) as deployment:
                    for fault, figure in scenario(deployment, cluster):
                        figures.setdefault(fault, ["", ""])[column] = figure
                shutil.rmtree(folder)
    finally:
        postgres.remove()
        rows = [(fault, *both) for fault, both in figures.items()]
        print(markdown_table(["Fault", "SQLite", "Postgres"], rows))


if __name__ == "__main__":
    main()
