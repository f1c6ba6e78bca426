"""Uploads and batch scoring through HTTP, beside a bare `pandas.read_csv` of the same file.

    python -m benchmarks.tables

The gradebook is synthetic: an id, a name, a date, three categories and 24 scores, some of which
have blanks or 缺考.
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.environments import run_peer
from benchmarks.measure import markdown_table
from benchmarks.resources import Spent, watched
from tests.deployment import Deployment, ok

PANDAS = ["pandas==3.1.2"]
PEER = Path(__file__).parent / "peers" / "pandas_peer.py"
QUIZZES, TRAINING_ROWS = 23, 2_000


def synthetic_gradebook(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    ability = rng.normal(70, 10, rows)

    def drawn(*choices: str) -> pl.Series:
        return pl.Series(choices).gather(rng.integers(len(choices), size=rows))

    def scores(decimals: int) -> pl.Series:
        values = pl.Series((ability + rng.normal(0, 8, rows)).clip(0, 100).round(decimals))
        return values if decimals else values.cast(pl.Int64)

    numbers = pl.int_range(rows, eager=True).cast(pl.String)
    columns = {
        "student_id": numbers.str.zfill(8),
        "name": drawn("Kim", "Lee", "Núñez", "Okafor", "王") + " " + numbers,
        "enrolled": pl.Series(np.datetime64(date(2025, 1, 1)) + rng.integers(365, size=rows)),
        "track": drawn("arts", "science", "vocational"),
        "tutoring": drawn("yes", "no"),
        "conduct": drawn("优", "良", "中", "及格"),
    }
    for quiz in range(1, QUIZZES + 1):
        cells = scores(decimals=quiz % 2).cast(pl.String)
        gaps = pl.Series(rng.random(rows) < (0.01 if quiz % 4 == 0 else 0))
        columns[f"quiz_{quiz}"] = cells.set(gaps, "缺考" if quiz % 12 == 0 else None)
    return pl.DataFrame(columns | {"final": scores(decimals=1)})


def median_cost(api: Any, work: Callable[[], Any], repeats: int) -> tuple[Spent, Any]:
    """Sampling memory slows the server, so it has a first run of its own, which is not timed."""
    sampled, result = watched(api.process.pid, work, every=0.05)
    runs = [watched(api.process.pid, work, every=3600)[0] for _ in range(repeats)]
    return Spent(*np.median(runs, axis=0))._replace(peak_mb=sampled.peak_mb), result


def time_upload(api: Any, path: Path, rows: int, repeats: int) -> tuple[Spent, Spent, str]:
    """What the upload and pandas cost, and the dataset's id."""
    gradebook = synthetic_gradebook(rows)
    gradebook.write_csv(path)
    send = partial(api.send_file, path.read_bytes())
    spent, response = median_cost(api, send, repeats)
    dataset = ok(response, 201)
    assert dataset["row_count"] == rows
    assert sum(column["type"] == "number" for column in dataset["columns"]) == QUIZZES + 1
    assert math.isclose(dataset["columns"][-1]["mean"], gradebook["final"].to_numpy().mean())
    seconds, cpu_seconds = run_peer("tables", PANDAS, PEER, path, repeats)
    return spent, Spent(seconds, cpu_seconds, math.nan), dataset["id"]


def time_batch(api: Any, dataset: str, rows: int, repeats: int) -> Spent:
    """From starting the job to holding the CSV file."""
    past = api.upload(synthetic_gradebook(TRAINING_ROWS).write_csv().encode())
    model = api.train(past, algorithm="bp", id_column="student_id")["model"]

    def score() -> bytes:
        started = api.post(f"/v1/models/{model}/batch-predictions", json={"dataset": dataset})
        result = api.get(f"/v1/jobs/{api.finish(started)['id']}/result", params={"format": "csv"})
        return bytes(result.content)

    spent, content = median_cost(api, score, repeats)
    assert pl.read_csv(content, columns=["value"])["value"].count() == rows
    return spent


def report(api: Any, path: Path, rows: int, repeats: int) -> str:
    upload, pandas, dataset = time_upload(api, path, rows, repeats)
    batch = time_batch(api, dataset, rows, repeats)
    tenfold, tenfold_pandas, _ = time_upload(api, path, 10 * rows, max(1, repeats // 2))
    costs = {
        f"Upload, {rows:,} x 30": upload,
        f"`pandas.read_csv`, {rows:,} x 30": pandas,
        f"Upload, {10 * rows:,} x 30": tenfold,
        f"`pandas.read_csv`, {10 * rows:,} x 30": tenfold_pandas,
        f"Batch with `bp` to CSV, {rows:,} rows": batch,
    }
    lines = [
        [name, round(seconds, 2), round(cpu, 2), "" if math.isnan(peak) else round(peak)]
        for name, (seconds, cpu, peak) in costs.items()
    ]
    targets = [
        ["Upload over pandas", f"{upload.seconds / pandas.seconds:.1f}x", "at most 5x"],
        ["Ten times the rows", f"{tenfold.seconds / upload.seconds:.1f}x", "at most 12x"],
        ["Memory at that size", f"{tenfold.peak_mb:,.0f} MB", "under 2 GB"],
        ["Batch rows a second", f"{rows / batch.seconds:,.0f}", "at least 100,000"],
    ]
    work = markdown_table(["Work", "Seconds", "CPU seconds", "Peak MB, whole service"], lines)
    return work + "\n\n" + markdown_table(["Measure", "Result", "Target"], targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(Path(folder))
        try:
            path = Path(folder) / "gradebook.csv"
            print(report(deployment.serve(), path, arguments.rows, arguments.repeats))
        finally:
            deployment.close()


if __name__ == "__main__":
    main()
