"""The papers' comparisons, rerun on public tables over many random splits.

python benchmarks/papers.py FOLDER [--seeds 20]

FOLDER holds the tables and `tasks.json`, which gives each task's file, separator and target.
"""

import argparse
import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measure import markdown_table, timed
from threadpoolctl import threadpool_limits

from app.engine.arrays import FloatArray
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Fit, no_progress

Method = tuple[str, dict[str, Any]]


def faithful(recipe: str, algorithm: str) -> dict[str, Any]:
    path = Path(__file__).parents[1] / "models" / f"{recipe}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))["faithful"][algorithm]


# The paper's inputs are all marks out of 10. These tables mix units, so they must be scaled.
PAPER_GRNN = faithful("writing-score", "grnn") | {"scaling": "minmax"}
PAPER_BP = faithful("writing-score", "bp")
PAPER_GA_BP = faithful("postgraduate-admission", "ga_bp")
PAPER_GA_RBF = faithful("cement-strength", "ga_rbf")
# The search scores an individual by a forward pass, and an epoch is a forward and a backward one.
SEARCH_EPOCHS = PAPER_GA_BP["population"] * (PAPER_GA_BP["generations"] + 1) // 2
# The exam paper compares convergence over this many epochs.
EARLY_EPOCHS = 50
# Like the exam paper's five inputs: two marks, and three facts about the student.
FIVE_INPUTS = ["G1", "G2", "failures", "studytime", "absences"]


@dataclass(frozen=True)
class Split:
    seed: int
    X: FloatArray
    y: FloatArray
    queries: FloatArray
    actual: FloatArray

    def fit(self, name: str, settings: dict[str, Any]) -> Fit:
        algorithm, rng = ESTIMATORS[name], np.random.default_rng(self.seed)
        return algorithm.fit(self.X, self.y, algorithm.params(**settings), rng, no_progress)

    def answers(self, name: str, settings: dict[str, Any]) -> FloatArray:
        if name == "baseline":
            return np.tile(self.y.mean(axis=0), (len(self.queries), 1))
        return self.fit(name, settings).estimator.predict(self.queries)


@dataclass(frozen=True)
class Tables:
    folder: Path
    seeds: int

    def splits(
        self, name: str, rows: int | None = None, inputs: list[str] | None = None
    ) -> list[Split]:
        """For each seed, `rows` random rows (by default all), two thirds of them to train on."""
        tasks = json.loads((self.folder / "tasks.json").read_text())
        task = next(task for task in tasks if task["name"] == name)
        frame = pl.read_csv(
            self.folder / task["file"], separator=task["sep"], infer_schema_length=None
        )
        target = frame.select(task["target"])
        y = (target if task["task"] == "regression" else target.to_dummies()).to_numpy()
        frame = frame.select(inputs) if inputs else frame.drop(task["target"], *task["drop"])
        X = frame.to_dummies(pl.selectors.string(), drop_first=True).to_numpy()
        X, y = X.astype(float), y.astype(float)
        splits = []
        for seed in range(self.seeds):
            order = np.random.default_rng(seed).permutation(len(X))[:rows]
            train, test = np.split(order, [2 * len(order) // 3])
            splits.append(Split(seed, X[train], y[train], X[test], y[test]))
        return splits


def rmse(answers: FloatArray, actual: FloatArray) -> float:
    return float(np.sqrt(np.mean((answers - actual) ** 2)))


def largest_relative_error(answers: FloatArray, actual: FloatArray) -> float:
    return 100 * float(np.abs(answers[actual != 0] / actual[actual != 0] - 1).max())


def error_rate(answers: FloatArray, actual: FloatArray) -> float:
    return 100 * float(np.mean(answers.argmax(axis=1) != actual.argmax(axis=1)))


def compare(
    cases: dict[str, list[Split]],
    methods: dict[str, Method],
    *scores: Callable[[FloatArray, FloatArray], float],
) -> str:
    """For each score, a table of its means, and how the first method fares against the second."""
    methods = methods | {"`linear`": ("linear", {}), "Baseline": ("baseline", {})}
    lines: list[list[list[str]]] = [[] for _ in scores]
    for case, splits in cases.items():
        answers = [[split.answers(*method) for method in methods.values()] for split in splits]
        for score, table in zip(scores, lines, strict=True):
            values = np.array(
                [[score(a, s.actual) for a in row] for row, s in zip(answers, splits, strict=True)]
            )
            gaps = values[:, 0] - values[:, 1]
            table.append(
                [
                    case,
                    *(f"{mean:.2f}" for mean in values.mean(axis=0)),
                    f"{np.sum(gaps < 0)}-{np.sum(gaps > 0)}",
                    f"{gaps.mean():+.2f} ± {gaps.std():.2f}",
                ]
            )
    return "\n\n".join(
        markdown_table([score.__name__.replace("_", " "), *methods, "Won-lost", "Gap"], table)
        for score, table in zip(scores, lines, strict=True)
    )


def grnn_against_bp(tables: Tables) -> str:
    names = ["mat_G3", "por_G3", "concrete_28day", "slump_strength"]
    cases = {f"{name}, 60 rows": tables.splits(name, 60) for name in names}
    cases |= {name: tables.splits(name) for name in names}
    methods = {
        "Paper's GRNN": ("grnn", PAPER_GRNN),
        "Paper's BP": ("bp", PAPER_BP),
        "`grnn`": ("grnn", {}),
        "`bp`": ("bp", {}),
    }
    return compare(cases, methods, rmse, largest_relative_error)


def ga_bp_against_bp(tables: Tables) -> str:
    cases = {}
    for name in ("mat_pass", "por_pass"):
        cases[f"{name}, 5 inputs, 137 rows"] = tables.splits(f"{name}_noG12", 137, FIVE_INPUTS)
        cases[f"{name}_noG12"] = tables.splits(f"{name}_noG12")
    plain = PAPER_GA_BP | {"generations": 0}
    methods = {
        "Paper's GA-BP": ("ga_bp", PAPER_GA_BP),
        "BP, same cost": ("ga_bp", plain | {"epochs": PAPER_GA_BP["epochs"] + SEARCH_EPOCHS}),
        "BP, same epochs": ("ga_bp", plain),
        "`ga_bp`": ("ga_bp", {}),
        "`bp`": ("bp", {}),
    }
    early = {
        "GA-BP": PAPER_GA_BP | {"epochs": EARLY_EPOCHS},
        "BP, same epochs": plain | {"epochs": EARLY_EPOCHS},
        "BP, same cost": plain | {"epochs": EARLY_EPOCHS + SEARCH_EPOCHS},
    }
    convergence = markdown_table(
        [f"training MSE after {EARLY_EPOCHS} epochs", *early],
        [
            [case, *(_loss_and_time(splits, s) for s in early.values())]
            for case, splits in cases.items()
        ],
    )
    return f"{compare(cases, methods, error_rate)}\n\n{convergence}"


def _loss_and_time(splits: list[Split], settings: dict[str, Any]) -> str:
    seconds, fits = timed(lambda: [split.fit("ga_bp", settings) for split in splits])
    loss = np.mean([fit.tuned["training_loss"] for fit in fits])
    return f"{loss:.3f} in {1000 * seconds / len(splits):.1f} ms"


def ga_rbf_against_k_means(tables: Tables) -> str:
    names = ["concrete", "concrete_28day", "slump_strength", "energy_heating"]
    methods = {
        "Paper's GA-RBF": ("ga_rbf", PAPER_GA_RBF),
        "K-means RBF": ("ga_rbf", {"generations": 0, "scaling": "minmax"}),
        "Paper's, with elitism": ("ga_rbf", PAPER_GA_RBF | {"elitism": True}),
        "`ga_rbf`": ("ga_rbf", {}),
    }
    return compare({name: tables.splits(name) for name in names}, methods, rmse)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    public_tables = Tables(**vars(parser.parse_args()))
    with threadpool_limits(1):
        for comparison in (grnn_against_bp, ga_bp_against_bp, ga_rbf_against_k_means):
            print(comparison(public_tables), end="\n\n", flush=True)
