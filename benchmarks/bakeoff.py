"""`auto` against a data scientist's bake-off, on one thread, through the product's own path.

python benchmarks/bakeoff.py DATA_FOLDER [accuracy] [time] [shuffled] [serving] [scale]

The folder holds the tables and `tasks.json`: a list of tasks, each with its `name`, `file`, `sep`,
`target`, `task`, the columns to `drop`, and the `peers`' errors under the protocol of `accuracy`.
"""

import argparse
import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import polars as pl
from environments import run_peer
from measure import markdown_table, timed
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.predictors.quality.report import ModelReport
from app.predictors.training.fitting import fit_predictor
from app.predictors.training.spec import TrainingSpec
from app.tables.options import ReadOptions
from app.tables.reading import read_file, read_rows
from app.tables.table import Table

PEER_SCRIPT = Path(__file__).with_name("bakeoff_peers.py")
PINS = ["catboost==1.2.10", "scikit-learn==1.9.1", "pandas"]
FOLDS = 5
MOST_ROWS = 5000
SHUFFLED_ROWS = (50, 100, 150, 200, 300)
SERVING_ROWS = range(600, 1100)


@dataclass(frozen=True)
class Task:
    entry: dict[str, Any]
    folder: Path
    table: Table  # in the protocol's order
    spec: TrainingSpec

    @property
    def name(self) -> str:
        return str(self.entry["name"])


def tasks(folder: Path) -> Iterator[Task]:
    for entry in json.loads((folder / "tasks.json").read_text()):
        table = read_file(folder / entry["file"], ReadOptions(), Settings())
        known = np.flatnonzero(table.frame[entry["target"]].is_not_null())
        order = known[np.random.default_rng(0).permutation(len(known))[:MOST_ROWS]]
        spec = TrainingSpec(target=entry["target"], task=entry["task"], exclude=entry["drop"])
        yield Task(entry, folder, table.take(order), spec)


def train(table: Table, spec: TrainingSpec) -> tuple[Predictor, ModelReport]:
    trained = fit_predictor(table, spec)
    return Predictor.from_artifact(Artifact.from_bytes(trained.artifact)), trained.report


def noted(*line: object) -> tuple[object, ...]:
    """Show a table's line as soon as it is known: the whole takes minutes."""
    print(*line, file=sys.stderr, flush=True)
    return line


def outer_folds(task: Task) -> tuple[float, float, list[bool]]:
    """The true error, the error that the folds' models reported, and each interval's success."""
    classify = task.spec.task == "classification"
    losses, reported, covered = [], [], []
    fold_of = np.arange(task.table.row_count) % FOLDS
    for fold in range(FOLDS):
        predictor, report = train(task.table.take(fold_of != fold), task.spec)
        test = task.table.take(fold_of == fold)
        answers: Any = predictor.predict_rows(test.rows(0, test.row_count))
        metrics = dict(report.metrics)
        reported.append(metrics["log_loss"] if classify else metrics["rmse"] ** 2)
        if classify:
            for answer, label in zip(answers, test.labels(task.spec.target), strict=True):
                losses.append(-np.log(max(answer["probabilities"].get(label, 0), 1e-6)))
        else:
            for answer, value in zip(answers, test.numbers(task.spec.target)[0], strict=True):
                losses.append((answer["value"] - value) ** 2)
                covered.append(answer["interval"]["low"] <= value <= answer["interval"]["high"])
    power = 1 if classify else 0.5
    return float(np.mean(losses) ** power), float(np.mean(reported) ** power), covered


def accuracy(folder: Path) -> str:
    """Fold k tests every fifth row from k on, and `auto` sees only the other rows."""
    lines: list[Any] = []
    all_covered = []
    for task in tasks(folder):
        error, reported, covered = outer_folds(task)
        all_covered += covered
        peers = task.entry["peers"]
        best = min(peers, key=peers.get)
        ratios = error / peers["catboost"], error / peers[best], reported / error
        coverage = f"{np.mean(covered):.1%}" if covered else ""
        lines.append(noted(task.name, task.table.row_count, error, best, *ratios, coverage))
    means = [geometric_mean(line[column] for line in lines) for column in (4, 5, 6)]
    lines.append(["**Geometric mean; pooled**", "", "", "", *means, f"{np.mean(all_covered):.1%}"])
    headers = ["Task", "Rows", "Error", "Best peer", "÷ CatBoost", "÷ best peer"]
    return markdown_table([*headers, "Reported ÷ true", "90% intervals cover"], lines)


def time(folder: Path) -> str:
    """One whole training, with validation and report, against all peers through five folds."""
    lines: list[Any] = []
    for task in tasks(folder):
        own = timed(partial(fit_predictor, task.table, task.spec))[0]
        peers = run_peer("bakeoff", PINS, PEER_SCRIPT, json.dumps(task.entry), task.folder)
        total = sum(peer["seconds"] for peer in peers.values())
        lines.append(noted(task.name, own, total, peers["catboost"]["seconds"], own / total))
    own, total, catboost = (sum(line[column] for line in lines) for column in (1, 2, 3))
    lines.append(["**Total**", own, total, catboost, own / total])
    return markdown_table(["Task", "`auto`, CPU s", "Bake-off", "of it CatBoost", "Ratio"], lines)


def shuffled(folder: Path) -> str:
    """How often a model of a shuffled target claims to beat the baseline."""
    rng = np.random.default_rng(0)
    claims = []
    for task in tasks(folder):
        for size in SHUFFLED_ROWS:
            rows, target = task.table.rows(0, size), task.spec.target
            mixed = [
                row | {target: rows[other][target]}
                for row, other in zip(rows, rng.permutation(len(rows)), strict=True)
            ]
            table = read_rows(mixed, ReadOptions(), Settings())
            claims.append(fit_predictor(table, task.spec).report.beats_baseline)
    line = [len(claims), sum(claims), f"{np.mean(claims):.1%}"]
    return markdown_table(["Shuffled targets", "Claim to beat the baseline", "Share"], [line])


def serving(folder: Path) -> str:
    """Prediction times of the models of about a thousand rows."""
    lines = []
    for task in tasks(folder):
        if task.table.row_count not in SERVING_ROWS:
            continue
        predictor, _ = train(task.table, task.spec)
        rows = task.table.rows(0, task.table.row_count)
        X = np.ascontiguousarray(predictor.encoder.expand(predictor.reader.read(rows)))
        one = timed(partial(predictor.ensemble.predict, X[:1]), 1001)[0]
        many = timed(partial(predictor.ensemble.predict, np.resize(X, (3000, X.shape[1]))), 9)[0]
        explained = timed(partial(predictor.predict_rows, rows[:1], explain=True), 9)[0]
        lines.append([task.name, len(rows), one * 1e6, many * 1e3, explained * 1e3])
    return markdown_table(["Task", "Rows", "1 row, µs", "3,000 rows, ms", "Explanation, ms"], lines)


def train_synthetic(rows: int) -> list[object]:
    X, y = make_friedman1(rows, 30, noise=1, random_state=0)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        path = Path(scratch, "synthetic.csv")
        pl.DataFrame(X).with_columns(y=y).write_csv(path, float_precision=4)
        table = read_file(path, ReadOptions(), Settings())
        seconds, (_, report) = timed(partial(train, table, TrainingSpec(target="y")))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [f"{rows:,} x 30", seconds, gigabytes, dict(report.metrics)["rmse"]]


def scale(folder: Path) -> str:
    """A large synthetic table whose noise has RMSE 1, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        line = pool.submit(train_synthetic, 100_000).result()
    return markdown_table(["Table", "CPU s", "Peak GB", "RMSE"], [line])


PARTS: dict[str, Callable[[Path], str]] = {
    part.__name__: part for part in (accuracy, time, shuffled, serving, scale)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with threadpool_limits(1):
        for name in arguments.parts or PARTS:
            print(PARTS[name](arguments.folder), end="\n\n", flush=True)
