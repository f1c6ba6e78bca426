"""The one cross-validation loop: fit on each fold, blend and calibrate honestly, then refit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from pydantic import JsonValue

from app.engine.arrays import FloatArray, IntArray
from app.engine.ensemble import AUTO, Ensemble, Member, serving_cost
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.missing.imputation import Imputer
from app.engine.uncertainty.calibration import TemperatureScaling, probability_floor, smoothed
from app.engine.validation.blending import blend_weights, held_out_loss
from app.engine.validation.lineup import Effort, MemberSpec, lineup, most_rows
from app.engine.validation.splitting import Fold, inner_folds

INNER_FOLDS = 3
# More rows than this would not change a handful of weights.
MOST_MIXING_ROWS = 50_000


@dataclass(frozen=True)
class LeaderboardEntry:
    """One line of the leaderboard."""

    algorithm: str
    loss: float  # on held-out rows, before calibration: RMSE or log loss
    weight: float  # in the served blend; 0 if it was dropped


@dataclass(frozen=True)
class CrossValidated:
    ensemble: Ensemble  # fitted on every row
    rows: IntArray  # (m,) the rows that were held out, ascending
    held_out: FloatArray  # (m, k) what each row's fold ensemble predicts for it
    baseline: FloatArray  # (m, k) the mean or prior of that fold's training rows
    fold_ensembles: list[Ensemble]  # one for each fold, fitted without its test rows
    leaderboard: list[LeaderboardEntry]  # best first
    tuned: Mapping[str, JsonValue]  # for `auto`, by member
    curves: Mapping[str, tuple[FloatArray, FloatArray]]


@dataclass(frozen=True)
class _Trial:
    """Every candidate, fitted on one fold."""

    fold: Fold
    imputer: Imputer
    fits: list[Fit]
    predictions: FloatArray  # (candidates, test rows, k)


@dataclass(frozen=True)
class _Mix:
    weights: FloatArray  # (candidates,)
    calibration: TemperatureScaling | None


def cross_validate(
    X: FloatArray,
    y: FloatArray,
    folds: Sequence[Fold],
    *,
    algorithm: str,
    params: Params,
    effort: Effort,
    seed: int,
    progress: Progress,
    sources: IntArray,
) -> CrossValidated:
    """Validate and fit `auto`, or one algorithm, on X (n, d), which may hold NaN, and y (n, k).

    `sources[j]` is the user's column that X[:, j] came from. A fold's weights and calibration come
    from the out-of-fold predictions of its own training rows. Where no fold tests those rows (the
    first cohort, or all but the last rows), inner folds do.
    """
    if algorithm == AUTO:
        candidates = lineup(len(X), X.shape[1], y.shape[1], effort)
    else:
        candidates = [MemberSpec(algorithm, params)]
    rows = np.concatenate([fold.test for fold in folds])
    inner = []
    if (len(candidates) > 1 or y.shape[1] > 1) and not np.isin(folds[0].train, rows).any():
        inner = inner_folds(folds[0], y, INNER_FOLDS, np.random.default_rng(seed))
    steps = _steps(progress, (len(folds) + len(inner) + 1) * len(candidates))

    def fit(chosen: Sequence[MemberSpec], train: IntArray) -> tuple[Imputer, list[Fit]]:
        if algorithm == AUTO:
            train = _sample(train, most_rows(X.shape[1], y.shape[1], effort), seed)
        imputer = Imputer.fit(X[train], sources)
        filled = imputer.apply(X[train])
        return imputer, [
            ESTIMATORS[each.algorithm].fit(
                filled, y[train], each.params, np.random.default_rng(seed), next(steps)
            )
            for each in chosen
        ]

    def run(fold: Fold) -> _Trial:
        imputer, fits = fit(candidates, fold.train)
        test = imputer.apply(X[fold.test])
        return _Trial(fold, imputer, fits, np.stack([f.estimator.predict(test) for f in fits]))

    scored = [run(fold) for fold in folds]
    trials = scored + [run(fold) for fold in inner]
    mixes = [_mix(trials, y, trial.fold.train, trial) for trial in scored]
    final = _mix(trials, y, np.arange(len(y)), scored[-1])

    kept = np.flatnonzero(final.weights)
    winners = [candidates[i] for i in kept]
    imputer, fits = fit(winners, np.arange(len(y)))
    progress(1.0)

    order = np.argsort(rows)
    pairs = list(zip(scored, mixes, strict=True))
    held_out = np.concatenate([_blend(trial.predictions, mix) for trial, mix in pairs])
    by_name = {each.algorithm: dict(f.tuned) for each, f in zip(winners, fits, strict=True)}
    return CrossValidated(
        ensemble=_ensemble(imputer, winners, fits, _Mix(final.weights[kept], final.calibration)),
        rows=rows[order],
        held_out=held_out[order],
        baseline=np.concatenate([_baseline(y, fold) for fold in folds])[order],
        fold_ensembles=[_ensemble(t.imputer, candidates, t.fits, mix) for t, mix in pairs],
        leaderboard=_leaderboard(candidates, scored, y[rows], final.weights),
        tuned=by_name if algorithm == AUTO else fits[0].tuned,
        curves={} if algorithm == AUTO else fits[0].curves,
    )


def _steps(progress: Progress, total: int) -> Iterator[Progress]:
    """One progress callback for each of `total` equal steps."""
    for done in count():

        def step(share: float, done: int = done) -> None:
            progress((done + share) / total)

        yield step


def _sample(rows: IntArray, most: int, seed: int) -> IntArray:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _mix(trials: Sequence[_Trial], y: FloatArray, allowed: IntArray, priced: _Trial) -> _Mix:
    """Weigh and calibrate by the `allowed` rows alone, at the serving costs of `priced`."""
    rows = np.concatenate([trial.fold.test for trial in trials])
    usable = _sample(np.flatnonzero(np.isin(rows, allowed)), MOST_MIXING_ROWS, seed=0)
    predictions = np.concatenate([trial.predictions for trial in trials], axis=1)[:, usable]
    actual = y[rows[usable]]
    floor = probability_floor(len(allowed), y.shape[1])
    costs = np.array([serving_cost(fit.estimator) for fit in priced.fits], dtype=np.float64)
    weights = blend_weights(predictions, actual, costs, floor)
    if y.shape[1] == 1:
        return _Mix(weights, None)
    return _Mix(
        weights, TemperatureScaling.fit(np.tensordot(weights, predictions, 1), actual, floor)
    )


def _blend(predictions: FloatArray, mix: _Mix) -> FloatArray:
    blend = np.tensordot(mix.weights, predictions, 1)
    return blend if mix.calibration is None else mix.calibration.apply(blend)


def _ensemble(
    imputer: Imputer, candidates: Sequence[MemberSpec], fits: Sequence[Fit], mix: _Mix
) -> Ensemble:
    members = tuple(
        Member(candidate.algorithm, fit.estimator, float(weight))
        for candidate, fit, weight in zip(candidates, fits, mix.weights, strict=True)
        if weight > 0
    )
    return Ensemble(imputer, members, mix.calibration)


def _baseline(y: FloatArray, fold: Fold) -> FloatArray:
    mean = y[fold.train].mean(axis=0)
    if len(mean) > 1:
        mean = smoothed(mean, probability_floor(len(fold.train), len(mean)))
    return np.tile(mean, (len(fold.test), 1))


def _leaderboard(
    candidates: Sequence[MemberSpec],
    scored: Sequence[_Trial],
    actual: FloatArray,
    weights: FloatArray,
) -> list[LeaderboardEntry]:
    predictions = np.concatenate([trial.predictions for trial in scored], axis=1)
    floor = probability_floor(*actual.shape)
    standings = [
        LeaderboardEntry(candidate.algorithm, held_out_loss(own, actual, floor), float(weight))
        for candidate, own, weight in zip(candidates, predictions, weights, strict=True)
    ]
    return sorted(standings, key=lambda standing: standing.loss)
