"""The grey models GM(1,1) and GM(1,1,t).

With X(t) the running sum of the series x, and t = 0 at its first point x0:

    dX/dt + a X = b t + u        (b = 0 in GM(1,1))
    X(t) = (x0 - d) e^(-a t) + (b/a) t + d,    d = u/a - b/a²

Coefficients are held as (S, 3) arrays of a, b, u.
"""

import math

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.forecast.batch import Batch, ratio

# e^200 is far past any use as a forecast, and its square still fits a float.
MAX_EXPONENT = 200.0
TAYLOR_BELOW = 0.01


def background(values: FloatArray) -> FloatArray:
    """z(t) = (X(t) + X(t-1)) / 2, the running sum's mean over each step."""
    return np.asarray(values.cumsum(axis=1) - values / 2)


def least_squares(batch: Batch, *, time_term: bool) -> FloatArray:
    """Regress x(t), t >= 1, on -z(t), t - 1/2 and 1. Needs three points.

    The line b (t - 1/2) + u is projected out first. Where it leaves nothing of z, as in a flat
    series, a is not determined and is taken as 0.
    """
    used = batch.observed[:, 1:]
    count = batch.lengths[:, None] - 1
    middle = count / 2
    time = (np.arange(1, batch.width) - 0.5 - middle) * used

    def dot(left: FloatArray, right: FloatArray) -> FloatArray:
        return np.asarray((left * right).sum(axis=1, keepdims=True))

    def split(column: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        mean = column.mean(axis=1, keepdims=True, where=used)
        centred = (column - mean) * used
        slope = dot(centred, time) / dot(time, time) if time_term else np.zeros_like(mean)
        return mean - slope * middle, slope, centred - slope * time

    z = background(batch.values)[:, 1:] * used
    x_intercept, x_slope, x_rest = split(batch.values[:, 1:])
    z_intercept, z_slope, z_rest = split(z)
    determined = dot(z_rest, z_rest) > 1e-24 * dot(z, z)
    a = -ratio(dot(z_rest, x_rest), dot(z_rest, z_rest) * determined)
    return np.hstack([a, x_slope + a * z_slope, x_intercept + a * z_intercept])


def decay_terms(w: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """g0 = e^(-w) and g(k+1) = (1/k! - gk) / w, up to g3, all finite and accurate at w = 0."""
    w = np.maximum(w, -MAX_EXPONENT)
    small = np.abs(w) < TAYLOR_BELOW
    divisor = np.where(small, 1.0, w)
    near = np.where(small, w, 0.0)
    series = np.zeros_like(w)
    for k in range(8, 2, -1):
        series = 1 / math.factorial(k) - near * series
    g1 = np.where(small, 1 - near * (0.5 - near * series), -np.expm1(-w) / divisor)
    g2 = np.where(small, 0.5 - near * series, (1 - g1) / divisor)
    g3 = np.where(small, series, (0.5 - g2) / divisor)
    return np.exp(-w), g1, g2, g3


def restored(coefficients: FloatArray, first: FloatArray, count: int) -> FloatArray:
    """The model's values x(0..count-1), as (S, count), given x0 as (S, 1).

    x(t) = X(t) - X(t-1) obeys x(t+1) = x(t) e^(-a) + b g1(a), so no two large sums are subtracted:

        x(1)     = (u - a x0) g1(a) + b g2(a)
        x(1 + k) = x(1) e^(-a k) + b k g1(a k)
    """
    a, b, u = coefficients.T[:, :, None]
    _, step1, step2, _ = decay_terms(a)
    k = np.arange(count - 1.0)
    g0, g1, _, _ = decay_terms(a * k)
    second = (u - a * first) * step1 + b * step2
    return np.hstack([first, second * g0 + b * k * g1])


def growth_rates(batch: Batch) -> FloatArray:
    """(S, T): GM(1,1)'s -a when fitted to the points up to each t; 0 until there are three."""
    z = background(batch.values)[:, 1:]
    # Measuring from the second point makes a flat series' rate exactly 0.
    x = batch.values[:, 1:] - batch.values[:, 1:2]
    z = z - z[:, :1]
    count = np.arange(1, batch.width)
    z_sum = z.cumsum(axis=1)
    covariance = (z * x).cumsum(axis=1) - z_sum * x.cumsum(axis=1) / count
    variance = (z * z).cumsum(axis=1) - z_sum**2 / count
    return np.hstack([np.zeros_like(batch.last), ratio(covariance, variance)])
