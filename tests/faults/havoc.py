"""Ways to hurt a deployment's own processes and disks, and to see what came of it. Linux only."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from tests.deployment import eventually, ok

# A training that is quick, yet long enough for its process to be caught.
BRIEF = {"algorithm": "bp", "params": {"hidden": 30, "epochs": 600, "goal": 0}}


def _read(pid, name):
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def is_alive(pid):
    return _read(pid, "stat").rpartition(") ")[2][:1] not in ("", "Z", "X")


def offspring(pid):
    """The living processes that this one started."""
    found = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            found += map(int, _read(pid, f"task/{thread.name}/children").split())
    return [child for child in found if is_alive(child)]


def descendants(pid):
    return [each for child in offspring(pid) for each in (child, *descendants(child))]


def fork_servers(process):
    return [pid for pid in offspring(process.pid) if "forkserver" in _read(pid, "cmdline")]


def capped_children(process):
    return [pid for server in fork_servers(process) for pid in offspring(server)]


def catch_child(process, *, other_than=()):
    """Freeze the next child that is at work, so that its job lasts as long as a test needs."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for pid in set(capped_children(process)) - set(other_than):
            # Its second thread is the one that ends it with its parent.
            if "\nThreads:\t1\n" not in _read(pid, "status") and is_alive(pid):
                os.kill(pid, signal.SIGSTOP)
                return pid
        time.sleep(0.002)
    raise AssertionError("No child started")


def send(number, *pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def frozen(*pids):
    send(signal.SIGSTOP, *pids)
    try:
        yield
    finally:
        send(signal.SIGCONT, *pids)


def start_worker(deployment, **settings):
    worker = deployment.start("worker", **settings)
    wait_for_log(worker, "Waiting for jobs")
    return worker


def wait_for_log(process, text):
    eventually(lambda: text in process.log.read_text() or process.poll() is not None)
    assert text in process.log.read_text(), process.log.read_text()


def job_now(api, job):
    return ok(api.get(f"/v1/jobs/{job['id']}"))


def query(deployment, statement):
    """The rows of a statement, in which `{dbos}` goes before the name of one of DBOS's tables."""
    database = deployment.database()
    try:
        with database.read() as db:
            schema = "" if database.is_sqlite else "dbos."
            return db.execute(sa.text(statement.format(dbos=schema))).all()
    finally:
        database.close()


def assert_ended_once(deployment, jobs):
    """Each job has one closing event, and one version or batch if it succeeded or else none."""
    statuses = dict(query(deployment, "SELECT id, status FROM jobs"))
    stored = "SELECT job_id FROM versions UNION ALL SELECT job_id FROM batches"
    results = Counter(job_id for (job_id,) in query(deployment, stored))
    closing = (
        "SELECT CAST(data AS text) FROM events WHERE type LIKE 'job.%' AND type != 'job.queued'"
    )
    endings = "".join(data for (data,) in query(deployment, closing))
    for job_id in (job["id"] for job in jobs):
        assert endings.count(job_id) == 1, (job_id, statuses[job_id])
        assert results[job_id] == (statuses[job_id] == "succeeded"), job_id


def at_once(call, arguments):
    arguments = list(arguments)
    with ThreadPoolExecutor(len(arguments)) as threads:
        return list(threads.map(call, arguments))


@contextmanager
def small_disk(megabytes):
    """A folder on a file system of its own, or None where mounting one is not permitted."""
    with tempfile.TemporaryDirectory(prefix="scorecast-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, *, leaving=0):
    """Take all the room on a `small_disk` but `leaving` bytes, for a while."""
    assert disk.is_mount()
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(65536))
        file.truncate(file.tell() - leaving)
    try:
        yield
    finally:
        ballast.unlink()
