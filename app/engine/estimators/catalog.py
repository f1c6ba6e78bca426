"""The table of estimators. The API's schema, the artifact loader and the tests all read it.

Importing it loads numpy and pydantic only: a `fit` imports anything heavier when it runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.estimators import bp, ga_bp, ga_rbf, grnn, linear, rbf, trees
from app.engine.estimators.contract import Estimator, Fit, Params, Progress
from app.engine.estimators.network import Network


@dataclass(frozen=True)
class Algorithm:
    params: type[Params]
    # A frozen dataclass of arrays, rebuilt by `estimator(**arrays)`.
    estimator: type[Estimator]
    # fit(X, y, params, rng, progress), where `params` is an instance of this entry's class.
    fit: Callable[[FloatArray, FloatArray, Any, np.random.Generator, Progress], Fit]


ESTIMATORS: dict[str, Algorithm] = {
    "linear": Algorithm(linear.LinearParams, linear.Linear, linear.fit),
    "grnn": Algorithm(grnn.GrnnParams, grnn.Grnn, grnn.fit),
    "bp": Algorithm(bp.BpParams, Network, bp.fit),
    "ga_bp": Algorithm(ga_bp.GaBpParams, Network, ga_bp.fit),
    "ga_rbf": Algorithm(ga_rbf.GaRbfParams, ga_rbf.GaussianNetwork, ga_rbf.fit),
    "rbf": Algorithm(rbf.RbfParams, rbf.KernelNetwork, rbf.fit),
    "trees": Algorithm(trees.TreesParams, trees.Forest, trees.fit),
}
