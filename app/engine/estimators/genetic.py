"""A real-coded genetic algorithm that scores a whole generation in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.arrays import FloatArray, Floats, IntArray
from app.engine.estimators.contract import Params, Progress
from app.infra.errors import InvalidInputError

# Fitness is measured on at most this many rows; the training that follows sees them all.
FITNESS_ROWS = 2_000
MOST_NUMBERS = 10_000_000
TOURNAMENT_SIZE = 3


class GeneticParams(Params):
    population: int = Field(50, ge=2, le=1_000)
    generations: int = Field(100, ge=0, le=10_000, description="0 skips the search.")
    selection: Literal["tournament", "roulette"] = "tournament"
    crossover: float = Field(0.7, ge=0, le=1, description="The chance that a pair is blended.")
    mutation: float = Field(0.05, ge=0, le=1, description="The chance that a gene is redrawn.")
    elitism: bool = Field(True, description="Carry the best individual into each generation.")


@dataclass(frozen=True)
class Evolution:
    best: Floats  # (genes,) the best individual of any generation
    fitness: list[float]  # of each generation's best, the starting population first


def check_population(params: GeneticParams, size: int) -> None:
    """Refuse a population that would not fit in memory when each member takes `size` numbers."""
    if params.population * size > MOST_NUMBERS:
        raise InvalidInputError(
            "population_too_large", population=params.population, weights=size, most=MOST_NUMBERS
        )


def evolve(
    errors_of: Callable[[Floats], FloatArray],
    low: Floats,
    high: Floats,
    params: GeneticParams,
    rng: np.random.Generator,
    progress: Progress,
    start: Floats | None = None,
) -> Evolution:
    """Search the box from `low` to `high` (genes,) for the greatest fitness, 1 / (1 + error).

    `errors_of` maps a population (p, genes) to errors (p,) that are not negative. The first
    population is uniform in the box, with `start` as one member. Raises if it would be too large.
    """
    check_population(params, len(low))
    population = rng.uniform(low, high, (params.population, len(low))).astype(np.float32)
    if start is not None:
        population[0] = start
    best, best_fitness, history = population[0], 0.0, []
    for generation in range(params.generations + 1):
        # fmax gives an individual whose error is not a number the least fitness.
        fitness = np.fmax(1 / (1 + errors_of(population)), 1e-300)
        leader = fitness.argmax()
        history.append(float(fitness[leader]))
        if history[-1] > best_fitness:
            best, best_fitness = population[leader].copy(), history[-1]
        if generation == params.generations:
            break
        population = population[select(fitness, params.selection, rng)]
        cross(population, params.crossover, rng)
        mutate(population, params.mutation, low, high, rng)
        if params.elitism:
            population[0] = best
        progress((generation + 1) / params.generations)
    return Evolution(best, history)


def select(
    fitness: FloatArray, method: Literal["tournament", "roulette"], rng: np.random.Generator
) -> IntArray:
    """Draw as many parents as there are individuals: in proportion to fitness, or best of three."""
    count = len(fitness)
    if method == "roulette":
        return rng.choice(count, count, p=fitness / fitness.sum())
    entrants = rng.integers(count, size=(count, TOURNAMENT_SIZE))
    winners: IntArray = entrants[np.arange(count), fitness[entrants].argmax(axis=1)]
    return winners


def cross(population: Floats, chance: float, rng: np.random.Generator) -> None:
    """Arithmetic crossover in place: a pair (x, y) becomes (x + b(y - x), y - b(y - x))."""
    pairs = len(population) // 2
    first, second = population[:pairs], population[pairs : 2 * pairs]
    shares = rng.random((pairs, 1), np.float32) * (rng.random((pairs, 1)) < chance)
    shift = shares * (second - first)
    first += shift
    second -= shift


def mutate(
    population: Floats, chance: float, low: Floats, high: Floats, rng: np.random.Generator
) -> None:
    """Uniform mutation in place: a gene is redrawn from its whole range."""
    hits = np.flatnonzero(rng.random(population.size, np.float32) < chance)
    genes = hits % population.shape[1]
    population.put(hits, low[genes] + (high[genes] - low[genes]) * rng.random(len(hits)))
