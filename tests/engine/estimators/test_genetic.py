import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.engine.estimators.contract import no_progress
from app.engine.estimators.genetic import GeneticParams, cross, evolve, mutate, select
from app.infra.errors import InvalidInputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def bowl(population):
    return ((population - 0.3) ** 2).sum(axis=1, dtype=np.float64)


def search(rng, errors_of=bowl, genes=6, **settings):
    limit = np.ones(genes)
    return evolve(errors_of, -limit, limit, GeneticParams(**settings), rng, no_progress)


@pytest.mark.parametrize(
    ("method", "shares"),
    # A tournament of three is won by the best of n with chance (r³ - (r - 1)³) / n³ for rank r.
    [("roulette", [0.1, 0.2, 0.7]), ("tournament", [1 / 27, 7 / 27, 19 / 27])],
)
def test_selection_follows_its_law(rng, method, shares):
    parents = select(np.tile([1.0, 2, 7], 10_000), method, rng)

    assert_allclose(np.bincount(parents % 3) / 30_000, shares, atol=0.01)


def test_crossover_blends_the_stated_share_of_pairs_and_keeps_their_sum(rng):
    population = np.repeat([[0.0, 10], [1, 20]], 5_000, axis=0)
    cross(population, 0.7, rng)
    first, second = population[:5_000], population[5_000:]

    assert_allclose(first + second, np.tile([1, 30], (5_000, 1)))
    assert_allclose(first[:, 1], 10 + 10 * first[:, 0])
    assert np.mean(first[:, 0] > 0) == pytest.approx(0.7, abs=0.02)


def test_mutation_redraws_the_stated_share_of_genes_over_each_genes_range(rng):
    population = np.zeros((20_000, 2))
    mutate(population, 0.05, np.array([1.0, -20]), np.array([2.0, -10]), rng)
    first, second = (genes[genes != 0] for genes in population.T)

    assert np.mean(population != 0) == pytest.approx(0.05, abs=0.005)
    assert_allclose(np.quantile(first, [0, 0.5, 1]), [1, 1.5, 2], atol=0.05)
    assert_allclose(np.quantile(second, [0, 0.5, 1]), [-20, -15, -10], atol=0.5)


def test_finds_a_known_optimum_and_elitism_never_loses_ground(rng):
    evolution = search(rng)

    assert_allclose(evolution.best, 0.3, atol=0.03)
    assert evolution.fitness == sorted(evolution.fitness)
    assert len(evolution.fitness) == 101


def test_without_elitism_the_best_of_any_generation_is_kept(rng):
    evolution = search(rng, population=5, elitism=False, selection="roulette", mutation=0.3)

    assert evolution.fitness[-1] < max(evolution.fitness)
    assert 1 / (1 + bowl(evolution.best[None])[0]) == pytest.approx(max(evolution.fitness))


def test_an_individual_without_a_score_never_wins(rng):
    def partial(population):
        return np.where(population[:, 0] > 0, np.nan, bowl(population))

    assert search(rng, partial, selection="roulette", generations=5).best[0] <= 0


def test_a_population_too_large_for_memory_is_refused(rng):
    with pytest.raises(InvalidInputError, match="population"):
        search(rng, genes=100_000, population=1_000)
