"""Many calls at once, on the shared servers."""

import json
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from app.infra.settings import MEGABYTE, Settings
from tests.deployment import STUDENT, STUDENTS, eventually, ok, sqlite_only, unique
from tests.faults.havoc import (
    at_once,
    capped_children,
    catch_child,
    fork_servers,
    frozen,
    is_alive,
    offspring,
)
from tests.services.erasure.people import send_batch


def test_twenty_trainings_of_one_model_get_twenty_numbers(api):
    dataset, name = api.upload([{"x": x, "final": 2 * x + x % 3} for x in range(30)]), unique()

    jobs = at_once(lambda _: api.finish(api.send_training(dataset, model=name)), range(20))

    assert sorted(job["result"]["version"] for job in jobs) == list(range(1, 21))
    assert ok(api.get(f"/v1/models/{name}/versions/production"))["version"] == 1


@sqlite_only
def test_a_crowd_of_uploads_takes_turns_and_starves_no_other_call(api):
    """There are more of them than the 40 threads that all plain routes share."""
    count, sent, most = 44, threading.Semaphore(0), 0

    def upload():
        def trace(event, _):
            if event == "http11.send_request_body.complete":
                sent.release()

        files = {"file": ("table.csv", b"x,y\n1,2\n3,4\n")}
        return api.post("/v1/datasets", files=files, extensions={"trace": trace})

    eventually(lambda: not capped_children(api.process))
    [server] = fork_servers(api.process)
    with ThreadPoolExecutor(count) as threads:
        with frozen(server):
            uploads = [threads.submit(upload) for _ in range(count)]
            assert all(sent.acquire(timeout=60) for _ in uploads)
            for _ in range(20):
                ok(api.get("/v1/datasets", params={"limit": 1}, timeout=20))
        while not uploads[0].done() or not uploads[-1].done():
            most = max(most, len(offspring(server)))
            threading.Event().wait(0.005)

    assert {upload.result().status_code for upload in uploads} == {201}
    # One that has answered may still be exiting when the next one starts.
    assert 0 < most <= 2 * Settings().parse_processes


def half_sent(api, path, length, content_type="application/json"):
    """A connection on which a body has been promised, and only begun."""
    connection = HTTPConnection(api.base_url.host, api.base_url.port, timeout=60)
    connection.putrequest("POST", path)
    headers = {"Authorization": f"Bearer {api.key}", "Content-Type": content_type}
    for name, value in (headers | {"Content-Length": length}).items():
        connection.putheader(name, value)
    connection.endheaders(b"{")
    return connection


@sqlite_only
def test_bodies_are_bounded_and_stalled_or_abandoned_work_ends(deployment):
    deployment.variables["TMPDIR"] = temporary = tempfile.mkdtemp(prefix="t")
    api = deployment.serve(max_request_mb=1, stall_seconds=1.5, drain_seconds=0.2)
    # Large enough for a download's child to be caught at work.
    many = api.upload(
        b"".join([(lines := STUDENTS.read_bytes().splitlines(True))[0], *lines[1:] * 400])
    )
    dataset, other = api.upload(), api.with_role("predict")
    model = api.train(dataset)["model"]
    batch = api.finish(send_batch(api, model, many))

    stalled = [half_sent(api, f"/v1/models/{model}/predict", MEGABYTE) for _ in range(5)]
    stalled += [half_sent(api, path, 100) for path in ("/v1/datasets/from-rows", "/v1/forecasts")]
    assert len(other.predict(model, [STUDENT] * 1000)["predictions"]) == 1000
    answers = [connection.getresponse() for connection in stalled]
    assert sorted(answer.status for answer in answers) == [408] * 6 + [503]
    [busy] = [answer for answer in answers if answer.status == 503]
    assert (json.load(busy)["code"], busy.getheader("Retry-After")) == ("server_busy", "2")
    assert len(api.predict(model, [STUDENT] * 1000)["predictions"]) == 1000

    def frozen_download():
        """Its child is frozen as soon as it starts, so only being killed can end it."""
        eventually(lambda: not capped_children(api.process))
        connection = HTTPConnection(api.base_url.host, api.base_url.port)
        path = f"/v1/jobs/{batch['id']}/result?format=xlsx"
        connection.request("GET", path, headers={"Authorization": f"Bearer {api.key}"})
        return connection, catch_child(api.process)

    connection, child = frozen_download()
    assert [path for path in Path(temporary).rglob("*") if path.is_file()] == []
    connection.close()
    eventually(lambda: not is_alive(child))

    connection, child = frozen_download()
    with frozen(child):
        api.process.terminate()
        assert api.process.wait(30) == 0
    eventually(lambda: not is_alive(child))
    shutil.rmtree(temporary)
