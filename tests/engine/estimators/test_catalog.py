"""The contract that every estimator in the catalog keeps."""

import dataclasses
import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import no_progress

# Short searches keep the suite quick; the defaults' accuracy has its own tests.
SHORT = {"generations": 4, "population": 8, "epochs": 60}
VARIANTS = {name: (name, {}) for name in ESTIMATORS} | {
    "grnn-spreads": ("grnn", {"spread": [0.3, 1.0], "scaling": "minmax"}),
    "ga_bp-paper": (
        "ga_bp",
        {
            "activation": "logistic",
            "loss": "squared",
            "optimizer": "gradient_descent",
            "learning_rate": 1,
            "selection": "roulette",
            "weight_decay": 0,
            "hidden": 3,
        },
    ),
    "ga_rbf-paper": ("ga_rbf", {"evolve": "all", "scaling": "minmax"}),
    "ga_rbf-k-means": ("ga_rbf", {"generations": 0}),
}
every_variant = pytest.mark.parametrize("variant", VARIANTS)
every_algorithm = pytest.mark.parametrize("variant", ESTIMATORS)
every_task = pytest.mark.parametrize("outputs", [1, 2, 3], ids=["values", "two", "three"])
both_tasks = pytest.mark.parametrize("outputs", [1, 2], ids=["values", "classes"])


def table(outputs, rows=120, columns=4, seed=0):
    """Columns in very different units, of which the first two decide the target."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns))
    signal = Z[:, 0] + Z[:, 1] / 2 + rng.normal(scale=0.1, size=rows)
    X = Z * np.geomspace(1e-2, 1e3, columns) + 50
    if outputs == 1:
        return X, 70 + 10 * signal[:, None]
    return X, np.eye(outputs)[signal.argsort().argsort() * outputs // rows]


def fit(variant, X, y, progress=no_progress):
    name, settings = VARIANTS[variant]
    algorithm = ESTIMATORS[name]
    genetic = "generations" in algorithm.params.model_fields
    params = algorithm.params(**(SHORT if genetic else {}) | settings)
    return algorithm.fit(X, y, params, np.random.default_rng(1), progress)


@cache
def usual_fit(variant, outputs):
    return fit(variant, *table(outputs))


def assert_valid(answers, rows, outputs):
    assert answers.shape == (rows, outputs)
    assert answers.dtype == np.float64
    assert np.isfinite(answers).all()
    if outputs > 1:
        assert (answers > 0).all()
        assert_allclose(answers.sum(axis=1), 1)


@every_algorithm
@every_task
def test_beats_the_mean_on_new_rows(variant, outputs):
    X, y = table(outputs, seed=1)
    answers = usual_fit(variant, outputs).estimator.predict(X)

    assert_valid(answers, len(X), outputs)
    assert np.mean((answers - y) ** 2) < 0.5 * y.var(axis=0).mean()


@every_variant
@every_task
def test_far_queries_stay_finite(variant, outputs):
    far = np.outer([1e3, -1e6, 1e30, -1e100], [1, -1, 1, 1])

    assert_valid(usual_fit(variant, outputs).estimator.predict(far), len(far), outputs)


@every_variant
@both_tasks
def test_a_rows_answer_does_not_depend_on_its_batch(variant, outputs):
    estimator = usual_fit(variant, outputs).estimator
    X = table(outputs, rows=700, seed=2)[0]
    X[0] = 1e9
    before = X.copy()
    together = estimator.predict(X)

    for row in (1, 350, 699):
        assert_allclose(estimator.predict(X[[row]]), together[[row]], rtol=1e-7, atol=1e-12)
    assert estimator.predict(X[:0]).shape == (0, outputs)
    assert_array_equal(X, before)


@every_variant
@both_tasks
def test_survives_storage_as_plain_arrays(variant, outputs, tmp_path):
    fitted = usual_fit(variant, outputs)
    np.savez(tmp_path / "arrays", allow_pickle=False, **dataclasses.asdict(fitted.estimator))
    with np.load(tmp_path / "arrays.npz") as arrays:
        loaded = ESTIMATORS[VARIANTS[variant][0]].estimator(**arrays)
    X = table(outputs, seed=3)[0]

    assert_allclose(loaded.predict(X), fitted.estimator.predict(X), rtol=1e-12)
    assert json.loads(json.dumps(dict(fitted.tuned), allow_nan=False)) == fitted.tuned
    for steps, heights in fitted.curves.values():
        assert len(steps) == len(heights) <= 500
        assert np.isfinite(heights).all()


@every_variant
def test_the_same_seed_gives_the_same_model_and_progress_only_rises(variant):
    X, y = table(1)
    X.flags.writeable = y.flags.writeable = False
    shares = []
    again = fit(variant, X, y, shares.append)

    assert_array_equal(again.estimator.predict(X), usual_fit(variant, 1).estimator.predict(X))
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1


@every_variant
@pytest.mark.parametrize("present", [1, 2])
def test_a_class_without_rows_is_unlikely_but_possible(variant, present):
    X, y = table(2, rows=60)
    y = np.insert(y if present == 2 else np.ones((60, 1)), 0, 0, axis=1)
    answers = fit(variant, X, y).estimator.predict(X)

    assert_valid(answers, 60, present + 1)
    assert answers[:, 0].mean() < 0.1


@every_variant
def test_a_constant_column_has_no_say(variant):
    X, y = table(1, rows=40)
    X[:, 3] = 0.1
    estimator = fit(variant, X, y).estimator

    assert_allclose(estimator.predict(X + np.array([0, 0, 0, 5])), estimator.predict(X))


AWKWARD = {
    "four rows": lambda outputs: table(outputs, rows=4),
    "more columns than rows": lambda outputs: table(outputs, rows=10, columns=40),
    "one column": lambda outputs: (table(outputs, 30)[0][:, :1], table(outputs, 30)[1]),
    "duplicates": lambda outputs: [np.repeat(part, 8, axis=0) for part in table(outputs, rows=4)],
    "all constant": lambda outputs: (np.full((12, 3), 0.1), table(outputs, rows=12)[1]),
    "huge outlier": lambda outputs: (
        np.vstack([table(outputs, 29)[0], np.full(4, 1e100)]),
        table(outputs, 30)[1],
    ),
}


@every_variant
@both_tasks
@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.filterwarnings("error")
def test_awkward_tables_give_valid_answers(variant, outputs, shape):
    X, y = AWKWARD[shape](outputs)

    assert_valid(fit(variant, X, y).estimator.predict(X * 1.01), len(X), outputs)


@every_variant
def test_a_fold_with_one_target_value_predicts_it(variant):
    X = table(1, rows=12)[0]

    assert_allclose(fit(variant, X, np.full((12, 1), 7.1)).estimator.predict(X + 1), 7.1)


@every_algorithm
@pytest.mark.parametrize("absurd", [-1, 10**12, float("nan")])
def test_absurd_settings_are_refused(variant, absurd):
    params = ESTIMATORS[variant].params
    for name in [*params.model_fields, "no_such_setting"]:
        with pytest.raises(ValidationError):
            params(**{name: absurd})


def test_importing_the_catalog_loads_no_heavy_library():
    script = "import sys, app.engine.estimators.catalog; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"scipy", "sklearn", "matplotlib", "polars"} & set(loaded)
