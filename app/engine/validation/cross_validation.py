"""The one cross-validation loop: fit on each fold, blend and calibrate honestly, then refit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
from pydantic import JsonValue

from app.engine.arrays import FloatArray, IntArray
from app.engine.ensemble import AUTO, Ensemble, Member, serving_cost
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Fit, Params, Progress
from app.engine.estimators.sampling import sample_rows
from app.engine.missing.imputation import Imputer
from app.engine.uncertainty.calibration import (
    TemperatureScaling,
    matching_odds,
    probability_floor,
    smoothed,
    tilted,
)
from app.engine.validation.blending import blend_weights, held_out_loss
from app.engine.validation.drift import at_recent_level
from app.engine.validation.lineup import Effort, lineup, most_rows
from app.engine.validation.splitting import Fold, inner_folds

INNER_FOLDS = 3
# More rows than this would not change a handful of weights.
MOST_MIXING_ROWS = 50_000


@dataclass(frozen=True)
class CrossValidated:
    ensemble: Ensemble  # fitted on every row
    rows: IntArray  # (m,) the rows that were held out, ascending
    held_out: FloatArray  # (m, k) what each row's fold ensemble predicts for it
    baseline: FloatArray  # (m, k) the mean or prior of that fold's training rows
    fold_ensembles: list[Ensemble]  # one for each fold, fitted without its test rows
    losses: dict[str, float]  # each candidate's held-out RMSE or log loss, before calibration
    weights: dict[str, float]  # each candidate's in the served blend; 0 if it was dropped
    tuned: Mapping[str, JsonValue]  # for `auto`, by member
    curves: Mapping[str, tuple[FloatArray, FloatArray]]


@dataclass(frozen=True)
class _Fits:
    """Candidates, fitted on the same rows."""

    imputer: Imputer
    fits: dict[str, Fit]
    odds: FloatArray  # (k,) factors that bring class probabilities to the recent level


@dataclass(frozen=True)
class _FoldFits:
    """Every candidate, fitted on one fold."""

    fold: Fold
    fitted: _Fits
    predictions: FloatArray  # (candidates, test rows, k)


@dataclass(frozen=True)
class _Mix:
    weights: dict[str, float]  # by candidate
    calibration: TemperatureScaling | None

    def blend(self, trial: _FoldFits) -> FloatArray:
        blend = np.tensordot(list(self.weights.values()), trial.predictions, 1)
        calibration = self._calibration(trial.fitted)
        return blend if calibration is None else calibration.apply(blend)

    def ensemble(self, fitted: _Fits) -> Ensemble:
        members = (Member(n, fitted.fits[n].estimator, w) for n, w in self.weights.items() if w)
        return Ensemble(fitted.imputer, tuple(members), self._calibration(fitted))

    def _calibration(self, fitted: _Fits) -> TemperatureScaling | None:
        if (plain := self.calibration) is None:
            return None
        return replace(plain, bias=plain.bias + plain.power * np.log(fitted.odds))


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
    periods: IntArray | None = None,
) -> CrossValidated:
    """Validate and fit `auto`, or one algorithm, on X (n, d), which may hold NaN, and y (n, k).

    `sources[j]` is the user's column that X[:, j] came from. A fold's weights and calibration come
    from the out-of-fold predictions of its own training rows. Where no fold tests those rows (the
    first cohort, or all but the last rows), inner folds do. With `periods` (n,), every fit
    answers at the recent level of its own rows.
    """
    if algorithm == AUTO:
        candidates = lineup(len(X), X.shape[1], y.shape[1], effort)
    else:
        candidates = {algorithm: params}
    rows = np.concatenate([fold.test for fold in folds])
    inner = []
    if (len(candidates) > 1 or y.shape[1] > 1) and not np.isin(folds[0].train, rows).any():
        inner = inner_folds(folds[0], y, INNER_FOLDS, np.random.default_rng(seed))
    total, finished = (len(folds) + len(inner) + 1) * len(candidates), count()

    def report(done: int, share: float) -> None:
        progress((done + share) / total)

    def fit(chosen: Iterable[str], train: IntArray) -> _Fits:
        if algorithm == AUTO:
            most = most_rows(X.shape[1], y.shape[1], effort)
            train = train[sample_rows(len(train), most, np.random.default_rng(seed))]
        imputer = Imputer.fit(X[train], sources)
        filled, goal, odds, fits = imputer.apply(X[train]), y[train], np.ones(y.shape[1]), {}
        if periods is not None:
            goal, odds = at_recent_level(filled, goal, periods[train])
        for name in chosen:
            rng, step = np.random.default_rng(seed), partial(report, next(finished))
            fits[name] = ESTIMATORS[name].fit(filled, goal, candidates[name], rng, step)
        return _Fits(imputer, fits, odds)

    def run(fold: Fold) -> _FoldFits:
        fitted = fit(candidates, fold.train)
        test = fitted.imputer.apply(X[fold.test])
        predictions = np.stack([each.estimator.predict(test) for each in fitted.fits.values()])
        return _FoldFits(fold, fitted, predictions)

    scored = [run(fold) for fold in folds]
    trials = scored + [run(fold) for fold in inner]
    follows = periods is not None
    mixes = [_mix(trials, y, trial.fold.train, trial, follows) for trial in scored]
    final = _mix(trials, y, np.arange(len(y)), scored[-1], follows)
    served = fit([name for name in candidates if final.weights[name]], np.arange(len(y)))
    progress(1.0)

    order = np.argsort(rows)
    pairs = list(zip(scored, mixes, strict=True))
    held_out = np.concatenate([mix.blend(trial) for trial, mix in pairs])
    alone = np.concatenate([trial.predictions for trial in scored], axis=1)
    losses = [held_out_loss(own, y[rows]) for own in alone]
    tuned = {name: dict(each.tuned) for name, each in served.fits.items()}
    return CrossValidated(
        ensemble=final.ensemble(served),
        rows=rows[order],
        held_out=held_out[order],
        baseline=np.concatenate([_baseline(y, fold, periods) for fold in folds])[order],
        fold_ensembles=[mix.ensemble(trial.fitted) for trial, mix in pairs],
        losses=dict(zip(candidates, losses, strict=True)),
        weights=final.weights,
        tuned=tuned if algorithm == AUTO else tuned[algorithm],
        curves={} if algorithm == AUTO else served.fits[algorithm].curves,
    )


def _mix(
    trials: Sequence[_FoldFits], y: FloatArray, allowed: IntArray, priced: _FoldFits, follows: bool
) -> _Mix:
    """Weigh and calibrate by the `allowed` rows alone, at the serving costs of `priced`."""
    rows = np.concatenate([trial.fold.test for trial in trials])
    usable = np.flatnonzero(np.isin(rows, allowed))
    usable = usable[sample_rows(len(usable), MOST_MIXING_ROWS, np.random.default_rng(0))]
    predictions = np.concatenate([trial.predictions for trial in trials], axis=1)[:, usable]
    actual = y[rows[usable]]
    floor = probability_floor(len(allowed), y.shape[1])
    costs = np.array(
        [serving_cost(fit.estimator) for fit in priced.fitted.fits.values()], np.float64
    )
    weights = blend_weights(predictions, actual, costs, floor)
    calibration = None
    if y.shape[1] > 1:
        blend = np.tensordot(weights, predictions, 1)
        # Each fold's own level is given, or the last change of level would be expected again.
        owners = np.repeat(np.arange(len(trials)), [len(each.fold.test) for each in trials])[usable]
        for own in (owners == each for each in np.unique(owners) if follows):
            odds = matching_odds(blend[own], actual[own], np.ones(own.sum()))
            blend[own] = tilted(blend[own] + floor, odds)
        calibration = TemperatureScaling.fit(blend, actual, floor)
    return _Mix(dict(zip(priced.fitted.fits, weights.tolist(), strict=True)), calibration)


def _baseline(y: FloatArray, fold: Fold, periods: IntArray | None) -> FloatArray:
    """It follows the recent level too, so that a model gets no credit for doing only that."""
    goal, odds = y[fold.train], np.ones(y.shape[1])
    if periods is not None:
        goal, odds = at_recent_level(goal[:, :0], goal, periods[fold.train])
    mean = goal.mean(axis=0)
    if len(mean) > 1:
        mean = smoothed(tilted(mean, odds), probability_floor(len(fold.train), len(mean)))
    return np.tile(mean, (len(fold.test), 1))
