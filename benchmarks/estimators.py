"""The papers' estimators against their peers, on one thread, and how they grow with the rows.

python benchmarks/estimators.py [--seeds 3]
"""

import argparse
import tempfile
import tracemalloc
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from environments import run_peer
from measure import markdown_table, timed
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from app.engine.arrays import FloatArray
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Estimator, no_progress

PEER_SCRIPT = Path(__file__).with_name("estimators_peers.py")
PINS = {
    "papers": ["pyGRNN==0.1.2", "pygad==3.9.2", "numpy==2.4.6", "scikit-learn==1.9.1"],
    "evorbf": ["evorbf==2.1.0"],
}


@dataclass(frozen=True)
class Contest:
    title: str
    algorithm: str
    peer: str
    job: str  # a function in the peers' script
    settings: dict[str, Any] = field(default_factory=dict)
    environment: str = "papers"
    shape: tuple[int, int, int] = (800, 200, 10)  # training rows, test rows, columns


CONTESTS = [
    Contest("`grnn` tuned fit", "grnn", "pyGRNN", "grnn_fit"),
    Contest(
        "`grnn` 4,000 queries, 10,000 x 12 stored",
        "grnn",
        "pyGRNN",
        "grnn_predict",
        {"spread": 0.5, "scaling": "none"},
        shape=(10_000, 4_000, 12),
    ),
    Contest("`bp` 10-15-1 fit", "bp", "scikit-learn L-BFGS MLP", "mlp"),
    Contest("`ga_bp` genetic stage, 50 x 100", "ga_bp", "PyGAD", "genetic_stage", {"epochs": 0}),
    Contest("`ga_bp` whole fit", "ga_bp", "scikit-learn L-BFGS MLP", "mlp"),
    Contest("`ga_rbf` 20 nodes, 50 x 100", "ga_rbf", "evorbf", "genetic_rbf", environment="evorbf"),
]


def fit(name: str, X: FloatArray, y: FloatArray, seed: int = 0, **settings: Any) -> Estimator:
    algorithm, rng = ESTIMATORS[name], np.random.default_rng(seed)
    return algorithm.fit(X, y[:, None], algorithm.params(**settings), rng, no_progress).estimator


def rmse(answers: Any, actual: FloatArray) -> float:
    return float(np.sqrt(np.mean((np.ravel(answers) - actual) ** 2)))


def play(contest: Contest, seed: int, folder: Path) -> list[float]:
    """Our seconds and the peer's, then our test RMSE and the peer's."""
    rows, test_rows, columns = contest.shape
    X, y = make_friedman1(rows + test_rows, columns, noise=1, random_state=seed)
    X, queries, y, actual = X[:rows], X[rows:], y[:rows], y[rows:]
    np.savez(folder / "table.npz", X=X, y=y, queries=queries)
    fit_seconds, model = timed(lambda: fit(contest.algorithm, X, y, seed, **contest.settings), 3)
    predict_seconds, answers = timed(lambda: model.predict(queries), 3)
    pins = PINS[contest.environment]
    peer_seconds, peer_answers = run_peer(
        contest.environment, pins, PEER_SCRIPT, contest.job, folder / "table.npz", seed
    )
    seconds = predict_seconds if contest.job == "grnn_predict" else fit_seconds
    return [seconds, peer_seconds, rmse(answers, actual), rmse(peer_answers, actual)]


def against_peers(seeds: int) -> str:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for contest in CONTESTS:
            results = np.array([play(contest, seed, Path(folder)) for seed in range(seeds)])
            ours, theirs = np.median(results[:, :2], axis=0)
            errors = [", ".join(f"{error:.2f}" for error in side) for side in results.T[2:]]
            lines.append(
                [contest.title, contest.peer, ours, theirs, f"{theirs / ours:.1f}x", *errors]
            )
    headers = ["Job", "Peer", "CPU s", "Peer CPU s", "Speed", "RMSE by seed", "Peer RMSE by seed"]
    return markdown_table(headers, lines)


def growth() -> str:
    X, y = make_friedman1(102_000, 10, noise=1, random_state=0)
    lines = []
    for name in ("linear", "grnn", "bp", "ga_bp", "ga_rbf"):
        for rows in (1_000, 10_000, 100_000):
            work = partial(fit, name, X[:rows], y[:rows])
            seconds, model = timed(work)
            tracemalloc.start()
            work()
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            one_row = timed(partial(model.predict, X[:1]), repeats=300)[0] * 1e6
            error = rmse(model.predict(X[-2_000:]), y[-2_000:])
            lines.append([f"`{name}`", f"{rows:,}", seconds, megabytes, one_row, error])
    return markdown_table(
        ["Algorithm", "Rows", "Fit, CPU s", "Peak MB", "One row, µs", "RMSE"], lines
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="each draws its own Friedman table")
    with threadpool_limits(1):
        print(against_peers(parser.parse_args().seeds), growth(), sep="\n\n")
