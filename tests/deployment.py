"""Real `scorecast` processes over one database, and a client with the usual steps."""

import copy
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx
import pytest

from app.infra.database.connection import Database
from app.infra.settings import Settings
from tests.postgres import free_port

# CI points this at the program installed from the wheel.
SCORECAST = os.environ.get("TEST_SCORECAST") or Path(sys.executable).with_name("scorecast")
STUDENTS = Path(__file__).parents[1] / "examples" / "students-synthetic.csv"
STUDENT = {"track": "arts", "tutoring": "no", "absences": 2, "homework": 80, "midterm": 71}
# A training that takes many seconds.
SLOW = {"algorithm": "bp", "params": {"hidden": 200, "epochs": 100_000, "goal": 0}}
# Settings for a server that calls a test's own SIS or receiver, and retries a webhook twice, soon.
CALLS_LOOPBACK = {"outbound_hosts": "127.0.0.1", "webhook_retry_seconds": "0.1,0.4"}


def unique(prefix="model"):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def eventually(check, seconds=60):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"{check} did not come true in {seconds} s"
        time.sleep(0.03)
    return result


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status, code=None):
    """Check that the answer is a problem document, and give its detail."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body["detail"]


class Api(httpx.Client):
    def __init__(self, url, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False)
        self.key = key

    def with_key(self, key):
        return Api(self.base_url, key)

    def with_role(self, role, **fields):
        made = ok(self.post("/v1/keys", json={"name": role, "role": role, **fields}), 201)
        return self.with_key(made["key"])

    def in_workspace(self, name=None):
        """The same admin's client for another workspace, by default an empty one."""
        api = copy.copy(self)
        api.workspace = name or unique("school")
        api.headers = {**self.headers, "scorecast-workspace": api.workspace}
        return api

    def send_file(self, content, filename="table.csv", headers=None, **fields):
        content = content.read_bytes() if isinstance(content, Path) else content
        files = {"file": (filename, content)}
        return self.post("/v1/datasets", files=files, data=fields, headers=headers)

    def upload(self, content=STUDENTS, **fields):
        """A file's or a list of rows' new dataset id."""
        if isinstance(content, list):
            return ok(self.post("/v1/datasets/from-rows", json={"rows": content}), 201)["id"]
        return ok(self.send_file(content, **fields), 201)["id"]

    def send_training(self, dataset, headers=None, **fields):
        defaults = {"model": unique(), "target": "final", "algorithm": "linear"}
        body = {key: value for key, value in (defaults | fields).items() if value is not None}
        return self.post("/v1/trainings", json={"dataset": dataset, **body}, headers=headers)

    def finish(self, job):
        job = ok(job, 202) if isinstance(job, httpx.Response) else job
        return ok(self.get(f"/v1/jobs/{job['id']}", params={"wait": 100}))

    def train(self, dataset, **fields):
        """The new version."""
        job = self.finish(self.send_training(dataset, **fields))
        assert job["status"] == "succeeded", job
        return ok(self.get("/v1/models/{model}/versions/{version}".format(**job["result"])))

    def send_rows(self, model, rows=(STUDENT,), version=None, **fields):
        params = {} if version is None else {"version": version}
        body = {"rows": list(rows), **fields}
        return self.post(f"/v1/models/{model}/predict", params=params, json=body)

    def predict(self, *arguments, **fields):
        return ok(self.send_rows(*arguments, **fields))


class Deployment:
    """Keyword settings are named as in `Settings`."""

    def __init__(self, folder, database_url=None, **settings):
        self.folder = folder
        self.settings = {"data_dir": folder / "data", "database_url": database_url, **settings}
        self.processes = []
        # Further environment variables, and 0 to give each process a group of its own.
        self.variables, self.process_group = {}, None

    def environment(self, **settings):
        ours = {
            f"SCORECAST_{name.upper()}": str(value)
            for name, value in (self.settings | settings).items()
            if value is not None
        }
        return {k: v for k, v in os.environ.items() if not k.startswith("SCORECAST_")} | ours

    def start(self, *arguments, **settings):
        log = self.folder / f"process-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [SCORECAST, *map(str, arguments)],
                env=self.environment(**settings) | self.variables,
                process_group=self.process_group,
                cwd=self.folder,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments, **settings):
        """An admin's client for a new server, whose process is its `process`."""
        port = free_port()
        process = self.start("serve", "--port", port, *arguments, **settings)
        return self.connect(process, port, **settings)

    def connect(self, process, port, **settings):
        """The same for a server that has been started, once it is ready."""
        url = f"http://127.0.0.1:{port}"

        def is_up():
            assert process.poll() is None, process.log.read_text()
            try:
                return anonymous.get("/readyz").is_success
            except httpx.TransportError:
                return False

        with Api(url, None) as anonymous:
            eventually(is_up)
        key = (self.settings | settings).get("admin_key")
        api = Api(url, key or (self.folder / "data" / "admin.key").read_text().strip())
        api.process, api.deployment = process, self
        return api

    def database(self):
        return Database(Settings(**self.settings))

    def close(self):
        for process in self.processes:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        for process in self.processes:
            try:
                process.wait(30)
            finally:
                process.kill()


# For tests whose subject is the same on either database.
sqlite_only = pytest.mark.parametrize("backend", ["sqlite"])
