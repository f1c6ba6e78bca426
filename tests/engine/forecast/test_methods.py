import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from app.engine.forecast.combination import student_quantile
from tests.engine.forecast.running import YARN, run, run_many

ALGORITHMS = ["auto", "gm11", "gm11t", "grey_nn"]
ANY_NUMBER = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-3, 9)


@pytest.mark.parametrize(
    ("values", "season", "following"),
    [
        ([7], 1, [7, 7, 7, 7]),
        ([0, 0, 0], 1, [0, 0, 0, 0]),
        ([-2.5] * 6, 1, [-2.5] * 4),
        ([1, 2, 3, 4, 5], 1, [6, 7, 8, 9]),
        ([3, 1, -1, -3, -5], 1, [-7, -9, -11, -13]),
        (100 * 1.05 ** np.arange(10), 1, 100 * 1.05 ** np.arange(10, 14)),
        ([10, 20] * 3, 2, [10, 20, 10, 20]),
        ([10, 20, 12, 22, 14, 24, 16], 2, [26, 18, 28, 20]),
        ([0, 5, -9] * 2 + [0], 3, [5, -9, 0, 5]),
    ],
)
def test_regular_series_continue(values, season, following):
    assert_allclose(run(values, season_length=season).values[0], following, rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize(
    "values", [[0, 0, 0, 0, 9], [-1, 2, -3, 4], [1, 1e3, 1e6], [1e-9, 5, 3, 4]]
)
def test_the_default_stays_near_series_on_which_grey_models_explode(values):
    assert np.abs(run(values, horizon=6).values).max() < 10 * np.abs(values).max()


def test_counts_stay_non_negative_unless_told_otherwise():
    held = run([50, 40, 30, 20, 10])
    assert held.low.min() == held.values.min() == 0
    assert (held.high > 0).all()
    assert_allclose(run([50, 40, 30, 20, 10], non_negative=False).values[0, -1], -30, rtol=1e-2)


def test_fitted_values_use_only_the_points_before_them():
    fitted = run(YARN).fitted[0]
    assert_allclose(fitted[1:], [run(YARN[:n]).values[0, 0] for n in range(1, len(YARN))])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("season", [1, 4])
def test_a_forecast_does_not_depend_on_the_other_series(algorithm, season):
    rng = np.random.default_rng(0)
    lengths = [4, 30, 7, 8, 5, 12, 9, 17, 11]
    series = [10.0**n * (9 + np.arange(n) % 4 + rng.random(n)) for n in lengths]
    series[3][2] = 0
    together = run_many(series, algorithm, season_length=season)
    alone = np.hstack([run_many([one], algorithm, season_length=season) for one in series])
    assert_allclose(together, alone, rtol=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("factor", [1e-300, 3.7, 1e300])
def test_the_unit_does_not_matter(algorithm, factor):
    scaled = run_many([np.array(YARN) * factor], algorithm)
    assert_allclose(scaled / factor, run_many([YARN], algorithm), rtol=1e-5)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(ANY_NUMBER, min_size=1, max_size=14), min_size=1, max_size=3),
    st.sampled_from(ALGORITHMS),
    st.integers(1, 4),
    st.sampled_from([1e-9, 0.5, 0.9, 1 - 1e-12]),
)
def test_any_series_gets_finite_forecasts_within_intervals(series, algorithm, season, coverage):
    if algorithm != "auto":
        series = [np.abs(np.resize(one, max(4, len(one)))) for one in series]
    params = {"epochs": 25} if algorithm == "grey_nn" else {}
    values, low, high = run_many(series, algorithm, 200, coverage, season_length=season, **params)
    assert np.isfinite([values, low, high]).all()
    assert (low <= values).all()
    assert (values <= high).all()
    assert all(bounds.min() >= 0 for one, bounds in zip(series, low, strict=True) if min(one) >= 0)


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("level", [0, 500])
def test_intervals_cover_random_walks(coverage, level):
    rng = np.random.default_rng(0)
    walks = level + (rng.normal(size=(800, 24)) + rng.normal(0, 0.5, (800, 1))).cumsum(axis=1)
    _, low, high = run_many(walks[:, :20], coverage=coverage)
    inside = (low <= walks[:, 20:]) & (walks[:, 20:] <= high)
    # The intervals allow for heavier tails than these errors have, so they may miss less often.
    assert 0.5 < (1 - inside.mean()) / (1 - coverage) < 1.1


def test_noise_around_a_level_is_not_chased():
    counts = np.random.default_rng(0).poisson(30, (500, 18))
    past, future = counts[:, :14], counts[:, 14:]
    best_possible = np.abs(past.mean(axis=1, keepdims=True) - future).mean()
    assert np.abs(run_many(past)[0] - future).mean() < 1.12 * best_possible


def test_seasons_help_where_they_are_and_cost_little_where_they_are_not():
    noise = 100 + np.random.default_rng(0).normal(size=(200, 48))

    def gain(series):
        errors = [
            np.abs(run_many(series[:, :36], horizon=12, season_length=m)[0] - series[:, 36:]).mean()
            for m in (1, 12)
        ]
        return errors[0] / errors[1]

    assert gain(noise + 8 * np.sin(np.arange(48) * np.pi / 6)) > 4
    assert gain(noise) > 0.95


@pytest.mark.parametrize("df", [1, 2, 3, 8])
@pytest.mark.parametrize("coverage", [0.1, 0.9, 0.999])
def test_student_quantiles_match_scipy(coverage, df):
    expected = stats.t.ppf((1 + coverage) / 2, df)
    assert student_quantile(coverage, df) == pytest.approx(expected, rel=1e-4)
