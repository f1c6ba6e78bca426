"""Synthetic classes, and short ways to train on them."""

import numpy as np

from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.predictors.training.fitting import fit_predictor
from app.predictors.training.spec import TrainingSpec
from app.tables.options import ReadOptions
from app.tables.reading import read_rows

SETTINGS = Settings()


def rows_of(columns):
    lists = [np.asarray(values).tolist() for values in columns.values()]
    return [
        {name: None if cell != cell else cell for name, cell in zip(columns, cells, strict=True)}
        for cells in zip(*lists, strict=True)
    ]


def table_of(columns, **options):
    return read_rows(rows_of(columns), ReadOptions(**options), SETTINGS)


def students(n, seed=0):
    rng = np.random.default_rng(seed)
    ability = rng.normal(60, 12, n)
    midterm = ability + rng.normal(0, 2, n)
    school = rng.choice(["North", "South", "East"], n)
    return {
        "student_id": [f"S{seed}-{i:05}" for i in range(n)],
        "school": school,
        "house": rng.choice(["Red", "Blue"], n),
        "shoe": rng.normal(40, 2, n).round(1),
        "quiz": (ability + rng.normal(0, 7, n)).round(1),
        "midterm": midterm.round(1),
        "final": (ability + 3 * (school == "North") + rng.normal(0, 3, n)).round(1),
    }


def train(columns, *, future=None, coding=None, **fields):
    spec = TrainingSpec(**{"target": "final", "algorithm": "linear", **fields})
    return fit_predictor(table_of(columns), spec, future=future, coding=coding)


def load(trained):
    return Predictor.from_artifact(Artifact.from_bytes(trained.artifact))


def codes_of(items):
    return [item["code"] if isinstance(item, dict) else item.code for item in items]
