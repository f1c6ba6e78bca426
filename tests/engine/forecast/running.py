import numpy as np

from app.engine.forecast.methods import Method, forecast
from app.engine.forecast.params import PARAMS

YARN = [4.26, 4.08, 4.00, 4.31, 4.26, 4.11, 4.50, 4.21, 4.55, 4.36, 4.53]


def batches(series, algorithm="auto", horizon=4, coverage=0.9, **params):
    method = Method(algorithm, PARAMS[algorithm](**params))
    # Any overflow or division by zero along the way is a failure.
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        return list(forecast([np.array(x, float) for x in series], horizon, method, coverage))


def run(values, *arguments, **options):
    return batches([values], *arguments, **options)[0]


def run_many(series, *arguments, **options):
    """Values, low and high as (3, S, H), in the order asked."""
    found = batches(series, *arguments, **options)
    order = np.argsort(np.concatenate([batch.indices for batch in found]))
    return np.hstack([[batch.values, batch.low, batch.high] for batch in found])[:, order]
