"""Forecast many series by one method: scale, adjust for seasons, fit, and undo both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import BoolArray, FloatArray, IntArray
from app.engine.forecast import grey, grey_network
from app.engine.forecast.batch import Batch, batch_indices
from app.engine.forecast.combination import MEMBERS, combine
from app.engine.forecast.diagnostics import Diagnostics, diagnose
from app.engine.forecast.params import (
    MIN_GREY_POINTS,
    ForecastAlgorithm,
    ForecastParams,
    GreyNetworkParams,
)
from app.engine.forecast.seasons import find_seasons
from app.infra.abandonment import stop_if_abandoned
from app.infra.messages.message import Cell, Message

# A grey forecast has run away when it is this many times the largest value in the history.
RUNAWAY_FACTOR = 10
LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Method:
    algorithm: ForecastAlgorithm
    params: ForecastParams

    @property
    def season_length(self) -> int:
        return self.params.season_length or 1

    @property
    def epochs(self) -> int:
        """The most passes that a fit makes over its series."""
        return self.params.epochs if isinstance(self.params, GreyNetworkParams) else 1


@dataclass(frozen=True)
class Forecasts:
    """The results for some of the series asked for. Forecasts and fitted values are finite."""

    indices: IntArray  # (S,): the series' places in the call
    lengths: IntArray  # (S,)
    values: FloatArray  # (S, H)
    low: FloatArray  # (S, H)
    high: FloatArray  # (S, H)
    fitted: FloatArray  # (S, T), padded
    parameters: dict[str, FloatArray | IntArray]  # each (S,); not finite where not defined
    diagnostics: Diagnostics
    runaway: BoolArray  # (S,)


def refusal(values: FloatArray, algorithm: ForecastAlgorithm) -> Message | None:
    """Why the algorithm can't model the series, if it can't."""
    if algorithm == "auto":
        return None
    if len(values) < MIN_GREY_POINTS:
        return Message("series_fault.short", least=MIN_GREY_POINTS, count=len(values))
    if values.min() < 0:
        place = int(np.argmax(values < 0))
        return Message("series_fault.negative", place=place + 1, value=Cell(f"{values[place]:g}"))
    return None


def forecast(
    series: Sequence[FloatArray], horizon: int, method: Method, coverage: float
) -> Iterator[Forecasts]:
    """Forecast finite, non-empty series that have no `refusal`, a batch at a time.

    No series' result depends on the others, beyond rounding.
    """
    lengths = np.array([len(one) for one in series], dtype=np.int64)
    for indices in batch_indices(lengths, horizon):
        stop_if_abandoned()
        batch = Batch.of([series[index] for index in indices])
        yield _forecast_batch(indices, batch, horizon, method, coverage)


def _forecast_batch(
    indices: IntArray, original: Batch, horizon: int, method: Method, coverage: float
) -> Forecasts:
    # Scaling by a power of two is exact, and lets values of any size be squared.
    peaks, exponents = np.frexp(np.abs(original.values).max(axis=1, keepdims=True))
    scaled = original.with_values(np.ldexp(original.values, -exponents))
    seasons = find_seasons(scaled, method.season_length)
    batch = seasons.remove(scaled)
    lengths = batch.lengths[:, None]

    combination = combine(batch, horizon, coverage)
    # The seasonal effects were fitted to the same points, which makes their errors look small.
    spent = seasons.strength * (method.season_length - 1)
    widening = np.sqrt((lengths + spent) / (lengths - spent))
    low = combination.values - widening * combination.below
    high = combination.values + widening * combination.above
    parameters: dict[str, FloatArray | IntArray]
    if method.algorithm == "auto":
        fitted, values = combination.fitted, combination.values
        parameters = {f"{name}_weight": combination.weights[:, i] for i, name in enumerate(MEMBERS)}
        parameters["a"] = np.where(batch.positive, 0 - combination.rate[:, 0], np.nan)
    else:
        coefficients, parameters = _fit_grey(batch, exponents.astype(np.int64), method)
        path = grey.restored(coefficients, batch.values[:, :1], batch.width + horizon)
        fitted = path[:, : batch.width]
        values = np.take_along_axis(path, lengths + np.arange(horizon), axis=1)
        # A grey fit's residuals say little about its future: stretch the default interval to it.
        low, high = np.minimum(low, values), np.maximum(high, values)
    if method.season_length > 1:
        parameters["season_strength"] = seasons.strength[:, 0]

    fitted = seasons.restore(fitted)
    values, low, high = (seasons.restore(array, lengths) for array in (values, low, high))
    runaway = (values > RUNAWAY_FACTOR * peaks) | (values < -1e-9 * peaks)
    floored = method.params.non_negative & (original.values.min(axis=1, keepdims=True) >= 0)
    floor = np.where(floored, 0, -LARGEST)

    def unscaled(array: FloatArray, least: FloatArray | float) -> FloatArray:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(np.ldexp(array, exponents), least, LARGEST))

    if method.algorithm == "auto":
        fitted = np.maximum(fitted, floor)
    # A forecast that is held at zero is no more certain for it.
    high += np.where(floored & (high > values), np.maximum(-values, 0), 0)
    return Forecasts(
        indices=indices,
        lengths=batch.lengths,
        values=unscaled(values, floor),
        low=unscaled(low, floor),
        high=unscaled(high, floor),
        fitted=unscaled(fitted, -LARGEST),
        parameters=parameters,
        diagnostics=diagnose(scaled, fitted),
        runaway=runaway.any(axis=1) & (method.algorithm != "auto"),
    )


def _fit_grey(
    batch: Batch, exponents: IntArray, method: Method
) -> tuple[FloatArray, dict[str, FloatArray | IntArray]]:
    """Coefficients for the scaled series, and the parameters to show, in the data's units."""
    coefficients = grey.least_squares(batch, time_term=method.algorithm != "gm11")
    units = exponents * np.array([0, 1, 1])
    shown: dict[str, FloatArray | IntArray] = {}
    params = method.params
    # Only figures in the data's units can overflow, and those are then shown as not defined.
    with np.errstate(over="ignore"):
        if isinstance(params, GreyNetworkParams):
            if start := params.start:
                coefficients = np.ldexp([start.a, start.b, start.u], -units).clip(-1e12, 1e12)
            goals = np.ldexp(params.goal, -2 * exponents[:, 0])
            training = grey_network.train(batch, coefficients, goals, params.epochs)
            coefficients = training.coefficients
            first = np.ldexp(batch.values[:, 0], exponents[:, 0])
            shown |= grey_network.weights(np.ldexp(coefficients, units), first)
            shown["epochs"] = training.epochs
            shown["loss"] = np.ldexp(training.loss, 2 * exponents[:, 0])
        a, b, u = np.ldexp(coefficients, units).T + 0.0
    return coefficients, {"a": a, "b": b, "u": u} | shown
