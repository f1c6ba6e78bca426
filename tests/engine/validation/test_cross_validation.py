import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from app.engine.ensemble import Ensemble, params_model
from app.engine.estimators.contract import no_progress
from app.engine.validation.cross_validation import cross_validate
from app.engine.validation.splitting import by_cohort, last_rows, stratified_group_k_fold


def table(outputs, rows=90, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] + np.abs(X[:, 1]) * 2 + rng.normal(scale=0.2, size=rows)
    X[rng.random(rows) < 0.15, 2] = np.nan
    if outputs == 1:
        return X, signal[:, None]
    return X, np.eye(outputs)[signal.argsort().argsort() * outputs // rows]


def run(X, y, folds=None, algorithm="auto", effort="fast", progress=no_progress, **settings):
    return cross_validate(
        X,
        y,
        folds or stratified_group_k_fold(y, 3, None, np.random.default_rng(0)),
        algorithm=algorithm,
        params=params_model(algorithm)(**settings),
        effort=effort,
        seed=0,
        progress=progress,
        sources=np.arange(X.shape[1]),
    )


def test_held_out_predictions_match_a_scikit_learn_pipeline():
    X, y = table(1)
    folds = stratified_group_k_fold(y, 5, None, np.random.default_rng(0))
    learned = run(X, y, folds, "linear", penalty=2, scaling="standard")
    oracle = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), Ridge(2))
    expected = cross_val_predict(oracle, X, y[:, 0], cv=[(f.train, f.test) for f in folds])

    assert_allclose(learned.held_out[:, 0], expected, atol=1e-9)
    assert_allclose(learned.ensemble.predict(X)[:, 0], oracle.fit(X, y[:, 0]).predict(X), atol=1e-9)
    for fold in folds:
        assert_allclose(learned.baseline[fold.test], y[fold.train].mean())


@pytest.mark.parametrize("outputs", [1, 3])
def test_auto_beats_a_linear_model_repeats_itself_and_survives_storage(outputs):
    X, y = table(outputs)
    new, truth = table(outputs, rows=500, seed=1)
    folds = stratified_group_k_fold(y, 3, None, np.random.default_rng(0))
    shares = []
    learned = run(X, y, folds, progress=shares.append)
    answers = learned.ensemble.predict(new)
    linear = run(X, y, folds, "linear").ensemble.predict(new)
    manifest, arrays = learned.ensemble.to_parts()

    assert np.mean((answers - truth) ** 2) < 0.6 * np.mean((linear - truth) ** 2)
    assert_array_equal(run(X, y, folds).ensemble.predict(new), answers)
    assert_allclose(
        Ensemble.from_parts(json.loads(json.dumps(manifest)), arrays).predict(new), answers
    )
    assert sum(learned.weights.values()) == pytest.approx(1)
    assert max(learned.losses, key=learned.losses.get) == "linear"
    assert shares == sorted(shares)
    assert shares[-1] == 1
    for fold, ensemble in zip(folds, learned.fold_ensembles, strict=True):
        assert_allclose(ensemble.predict(X[fold.test]), learned.held_out[fold.test], atol=1e-8)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    "folds", [last_rows(90, 30, None), by_cohort(np.arange(90) // 30, None)], ids=["last", "cohort"]
)
def test_later_targets_have_no_say_in_a_forward_split(outputs, folds):
    X, y = table(outputs)
    first = folds[0].test
    changed = np.vstack([y[: first[0]], y[first[0] :][::-1]])
    learned = run(X, y, folds)

    assert_array_equal(run(X, changed, folds).held_out[:30], learned.held_out[:30])
    assert len({member.weight for member in learned.fold_ensembles[0].members} - {1 / 3}) > 0


def test_a_blank_that_means_something_is_used():
    X, _ = table(1)
    y = 10.0 * np.isnan(X[:, [2]])

    assert_allclose(run(X, y, algorithm="linear").held_out, y, atol=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("outputs", "rows", "columns", "effort"),
    [(1, 6, 3, "normal"), (2, 10, 3, "normal"), (1, 12, 400, "fast"), (30, 60, 3, "fast")],
)
def test_awkward_tables_give_valid_answers(outputs, rows, columns, effort):
    X, y = table(outputs, rows, columns)
    X[:, 2] = np.nan
    learned = run(X, y, effort=effort)
    answers = np.vstack([learned.held_out, learned.ensemble.predict(X * np.nan)])

    assert np.isfinite(answers).all()
    if outputs > 1:
        assert ((answers > 0) & (answers < 1)).all()
        assert_allclose(answers.sum(axis=1), 1)
