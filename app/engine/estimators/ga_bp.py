"""GA-BP: a genetic search finds a network's starting weights, and backpropagation finishes."""

import numpy as np

from app.engine.arrays import FloatArray
from app.engine.estimators.bp import BpParams, NetworkTraining
from app.engine.estimators.contract import Fit, Progress
from app.engine.estimators.genetic import FITNESS_ROWS, GeneticParams, evolve
from app.engine.estimators.sampling import sample_rows, step_curve


class GaBpParams(GeneticParams, BpParams):
    pass


def fit(
    X: FloatArray, y: FloatArray, params: GaBpParams, rng: np.random.Generator, progress: Progress
) -> Fit:
    """Each weight and threshold is a gene in [-1, 1], and fitness is 1 / (1 + SSE)."""
    training = NetworkTraining(X, y, params, rng)
    sample = training.surface(sample_rows(len(X), FITNESS_ROWS, rng))
    limit = np.ones(sample.size)
    if params.generations == 0:
        return training.finish(training.surface(), rng.uniform(-limit, limit), progress)
    evolution = evolve(
        sample.squared_errors, -limit, limit, params, rng, lambda share: progress(share / 2)
    )
    finished = training.finish(
        training.surface(), evolution.best, lambda share: progress((1 + share) / 2)
    )
    return Fit(
        finished.estimator,
        tuned={**finished.tuned, "genes": sample.size, "fitness": max(evolution.fitness)},
        curves={**finished.curves, "fitness_by_generation": step_curve(evolution.fitness)},
    )
