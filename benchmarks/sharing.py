"""What one caller's load does to another, and to memory: python -m benchmarks.sharing [SCENARIO...]

Linux only. Each scenario has a new server with the default settings, and synthetic data.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.measure import markdown_table
from benchmarks.resources import usage, watched
from tests.deployment import SLOW, Deployment, eventually, ok
from tests.faults.havoc import at_once, capped_children


def marks(rows, columns):
    """The last column, `final`, follows the first two."""
    cells = np.random.default_rng(7).integers(100, size=(rows, columns - 1), dtype=np.int16)
    frame = pl.DataFrame(cells, schema=[f"quiz_{number}" for number in range(columns - 1)])
    return frame.with_columns(final=(pl.nth(0) + pl.nth(1)) // 2 + pl.nth(2) % 7)


def upload(api, frame):
    return api.upload(frame.write_csv().encode())


def seconds_to_start(job):
    started, created = (datetime.fromisoformat(job[name]) for name in ("started_at", "created_at"))
    return (started - created).total_seconds()


def full_queue(deployment):
    api = deployment.serve("--no-worker")
    deployment.start("worker")
    model = api.train(api.upload())["model"]
    greedy, teacher = api.with_role("train", models=["slow"]), api.with_role("score")
    theirs, the_class = greedy.upload(), teacher.upload()
    while greedy.send_training(theirs, model="slow", **SLOW).status_code == 202:
        pass
    person = {"person": "nobody", "columns": ["student_id"], "dry_run": True}
    jobs = {
        "batch": lambda: teacher.post(
            f"/v1/models/{model}/batch-predictions", json={"dataset": the_class}
        ),
        "erasure": lambda: api.post("/v1/erasures", json=person),
        "training": lambda: api.send_training(the_class),
    }
    for name, send in jobs.items():
        slowest = max(seconds_to_start(api.finish(send())) for _ in range(10))
        yield (
            f"Another's {name} starts, behind 1,000 long trainings (slowest of 10)",
            f"{slowest:.2f} s",
        )
    ok(api.delete("/v1/models/slow"), 204)


def explanations(deployment):
    api, table = deployment.serve(), marks(3000, 21)
    model = api.train(upload(api, table), algorithm="grnn")["model"]
    path, rows, other = f"/v1/models/{model}/predict", table.to_dicts(), api.with_role("predict")
    most = api.post(path, json={"rows": rows, "explain": True}).json().get("limit", len(rows))

    def explain(timeout):
        with suppress(httpx.TimeoutException):
            ok(api.post(path, json={"rows": rows[:most], "explain": True}, timeout=timeout))

    def wait_of(client):
        start = time.perf_counter()
        client.predict(model, rows[:5], explain=True)
        return time.perf_counter() - start

    yield (
        "A small `explain` call, alone",
        f"{statistics.median(wait_of(other) for _ in range(5)):.2f} s",
    )
    at_once(explain, [0.5] * 4)
    yield "The same, just after 4 of the largest were abandoned", f"{wait_of(api):.2f} s"
    time.sleep(0.5)
    spent, _ = watched(api.process.pid, lambda: time.sleep(2))
    yield (
        "CPU that the abandoned ones still take, half a second later",
        f"{spent.cpu_seconds / 2:.0%}",
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(at_once, explain, [3] * 4)
        time.sleep(1)
        yield "The same, while another waits for 4 of the largest", f"{wait_of(other):.2f} s"


def large_bodies(deployment):
    api, table = deployment.serve(), marks(10_000, 101)
    model = api.train(upload(api, table.head(500)))["model"]
    body = json.dumps({"rows": table.to_dicts()}).encode()
    before = _own_mb(api.process, "VmRSS")
    answers = at_once(lambda _: api.post(f"/v1/models/{model}/predict", content=body), range(40))
    statuses = Counter(answer.status_code for answer in answers)
    figure = f"{before:.0f} → {_own_mb(api.process, 'VmHWM'):.0f} MB"
    yield f"The API's memory under 40 bodies of {len(body) / 2**20:.0f} MB at once", figure
    yield "Of those, answered / told to retry", f"{statuses[200]} / {statuses[503]}"


def downloads(deployment):
    api = deployment.serve(drain_seconds=2)
    api.timeout = 900
    model = api.train(upload(api, marks(500, 50)))["model"]
    for rows in (100_000, 1_000_000):
        body = {"dataset": upload(api, marks(rows, 50))}
        job = api.finish(api.post(f"/v1/models/{model}/batch-predictions", json=body))
        path = f"/v1/jobs/{job['id']}/result"

        def fetch(query, path=path):
            with api.stream("GET", f"{path}?{query}") as answer:
                assert answer.status_code == 200
                return sum(map(len, answer.iter_raw()))

        for query in ("format=json", "format=csv", "format=csv&order=risk", "format=xlsx"):
            eventually(lambda: not capped_children(api.process))
            idle = usage(api.process.pid)[0]
            spent, size = watched(api.process.pid, lambda query=query: fetch(query))
            more = spent.peak_mb - idle
            figure = f"{spent.seconds:.1f} s, {more:.0f} MB more, for {size / 2**20:.0f} MB"
            yield f"Download {rows:,} x 50 with `{query}`", figure

    with ThreadPoolExecutor() as pool:
        pool.submit(fetch, "format=json")
        eventually(lambda: capped_children(api.process))
        start = time.perf_counter()
        api.process.terminate()
        assert api.process.wait(300) == 0
    yield (
        "SIGTERM in that download, to the exit, with a 2 s drain",
        f"{time.perf_counter() - start:.1f} s",
    )


def _own_mb(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


SCENARIOS = {each.__name__: each for each in (full_queue, explanations, large_bodies, downloads)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; by default all")
    figures = []
    try:
        for name in parser.parse_args().scenarios or SCENARIOS:
            with tempfile.TemporaryDirectory() as folder, closing(Deployment(Path(folder))) as site:
                for figure in SCENARIOS[name](site):
                    figures.append(figure)
    finally:
        print(markdown_table(["Case", "Measured"], figures))


if __name__ == "__main__":
    main()
