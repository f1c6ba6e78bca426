"""Many calls at once, on the shared servers."""

import threading
from concurrent.futures import ThreadPoolExecutor

from app.infra.settings import Settings
from tests.deployment import eventually, ok, sqlite_only, unique
from tests.faults.havoc import at_once, capped_children, fork_servers, frozen, offspring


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
