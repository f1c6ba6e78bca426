import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from app.engine.forecast import grey
from app.engine.forecast.batch import Batch
from app.engine.forecast.grey_network import errors_and_slopes
from app.engine.forecast.methods import refusal
from app.infra.messages.wording import word
from tests.engine.forecast.running import YARN, run

PAPER = {"a": 0.26778, "b": 1.2042, "u": 5.0589}


def running_sum(a, b, u, first, count):
    """The differential equation itself, solved numerically."""
    times = np.arange(count)
    solution = solve_ivp(
        lambda t, x: b * t + u - a * x, (0, count), [first], t_eval=times, rtol=1e-11, atol=1e-11
    )
    return solution.y[0]


@pytest.mark.parametrize(
    ("values", "a", "u", "following"),
    [
        ([2.874, 3.278, 3.337, 3.390, 3.679], -0.03720438, 3.065363, [3.750656, 3.892825]),
        ([27260, 29547, 32411, 35388], -0.08999517, 25790.2838, [38713.398, 42359.000]),
        ([71.1, 72.4, 72.4, 72.1, 71.4, 72, 71.6], 0.00234379, 72.65727, [71.394646, 71.227508]),
    ],
)
def test_gm11_matches_the_textbooks(values, a, u, following):
    found = run(values, "gm11", horizon=2)
    assert_allclose([found.parameters[name][0] for name in "abu"], [a, 0, u], rtol=2e-6)
    assert_allclose(found.values[0], following, rtol=1e-6)


@pytest.mark.parametrize("a", [0, 1e-13, -1e-7, 0.0099, 0.0101, -0.3, 1.5])
def test_the_response_solves_the_equation_at_and_around_zero(a):
    values = grey.restored(np.array([[a, 0.7, 2.0]]), np.array([[3.0]]), 12)
    assert_allclose(values[0].cumsum(), running_sum(a, 0.7, 2.0, 3.0, 12), rtol=1e-8)


def test_least_squares_matches_lstsq_for_series_of_unequal_lengths():
    rng = np.random.default_rng(0)
    series = [rng.uniform(1, 9, length) for length in (12, 9, 7)]
    found = grey.least_squares(Batch.of(series), time_term=True)
    for x, coefficients in zip(series, found, strict=True):
        sums, t = x.cumsum(), np.arange(1, len(x))
        design = np.column_stack([-(sums[1:] + sums[:-1]) / 2, t - 0.5, t**0])
        assert_allclose(coefficients, np.linalg.lstsq(design, x[1:])[0])


def test_running_rates_match_refitting_each_prefix():
    x = np.random.default_rng(1).uniform(1, 9, 10)
    refitted = [-grey.least_squares(Batch.of([x[:n]]), time_term=False)[0, 0] for n in range(3, 11)]
    assert_allclose(grey.growth_rates(Batch.of([x]))[0], [0, 0, *refitted])


@pytest.mark.parametrize("algorithm", ["gm11", "gm11t", "grey_nn"])
@pytest.mark.parametrize("level", [0, 5, 0.1])
def test_a_flat_series_continues(algorithm, level):
    found = run([level] * 5, algorithm)
    assert_allclose(found.values, level)
    assert found.diagnostics.grade[0] == 1
    assert not found.runaway[0]


def test_only_the_time_term_continues_a_line():
    assert_allclose(run([1, 2, 3, 4, 5], "gm11t", horizon=2).values[0], [6, 7])
    assert_allclose(run([1, 2, 3, 4, 5], "gm11", horizon=2).values[0], [6.696, 8.870], atol=1e-3)


@pytest.mark.parametrize(
    ("algorithm", "params", "worst", "mean", "c", "p"),
    [
        ("grey_nn", {"start": PAPER, "epochs": 0}, 0.0518, 0.0267, 0.682, 7 / 11),
        ("grey_nn", {}, 0.0412, 0.0253, 0.655, 6 / 11),
        ("gm11t", {}, 0.0408, 0.0252, 0.655, 6 / 11),
        ("gm11", {}, 0.0416, 0.0247, 0.658, 5 / 11),
    ],
)
def test_the_yarn_series_is_graded_on_its_original_values(algorithm, params, worst, mean, c, p):
    found = run(YARN, algorithm, **params).diagnostics
    assert_allclose(found.max_relative_error, worst, atol=5e-5)
    assert_allclose(found.mean_relative_error, mean, atol=5e-5)
    assert_allclose([found.c[0], found.p[0]], [c, p], atol=5e-4)
    assert found.grade[0] == 4


def test_the_papers_coefficients_give_its_printed_weights():
    found = run(YARN, "grey_nn", start=PAPER, epochs=0).parameters
    assert_allclose([found["w22"][0], found["w23"][0]], [37.784, -33.588], atol=1e-3)


def test_the_trained_weights_make_a_network_that_gives_the_fitted_sums():
    found = run(YARN, "grey_nn")
    w11, w21, w22, w23 = (found.parameters[name][0] for name in ("w11", "w21", "w22", "w23"))
    a, u, b = w11, w11 * w22 / 2, -(w11**2) * w23 / 2
    t = np.arange(len(YARN))
    outer = 1 + np.exp(-a * t)
    threshold = outer * (u / a - b / a**2 - YARN[0]) - b / a * t
    hidden = 1 / (1 + np.exp(-w11 * t))
    assert_allclose(outer * hidden * (w21 + w22 + w23) - threshold, found.fitted[0].cumsum())


@pytest.mark.parametrize("values", [YARN, [3, 7, 9, 16, 18, 19, 25, 24]])
def test_training_reaches_the_optimum_that_scipy_finds(values):
    start = [run(values, "gm11t").parameters[name][0] for name in "abu"]
    best = least_squares(
        lambda c: running_sum(*c, values[0], len(values)) - np.cumsum(values), start, diff_step=1e-5
    )
    assert_allclose(run(values, "grey_nn").parameters["loss"], np.mean(best.fun**2), rtol=1e-4)


def test_training_from_the_papers_start_stops_at_its_goal():
    start = {"a": 0.29, "b": 0.09, "u": 1.01}
    found = run(YARN, "grey_nn", start=start, goal=0.007, epochs=2000)
    assert np.mean((found.fitted[0].cumsum() - np.cumsum(YARN)) ** 2) <= 0.007
    assert 0 < found.parameters["epochs"][0] < 2000


@pytest.mark.parametrize("a", [0, 0.004, -0.2])
def test_slopes_match_finite_differences(a):
    batch, at = Batch.of([np.array(YARN)]), np.array([[a, 0.3, 4.0]])
    for slope, step in zip(errors_and_slopes(batch, at)[1][0], 1e-6 * np.eye(3), strict=True):
        change = errors_and_slopes(batch, at + step)[0] - errors_and_slopes(batch, at - step)[0]
        assert_allclose(slope, change[0] / 2e-6, rtol=1e-5)


def test_refusals_say_why():
    assert "value 3 is negative" in word(refusal(np.array([1.0, 2, -3, 4]), "gm11"))
    assert "at least 4" in word(refusal(np.array([1.0, 2, 3]), "grey_nn"))
    assert refusal(np.array([-1.0]), "auto") is None


def test_a_runaway_is_flagged_and_stays_finite():
    exploding = run([0, 0, 0, 0, 9], "gm11t", horizon=1000)
    falling = run([50, 40, 30, 20, 10], "gm11t")
    assert np.isfinite(exploding.values).all()
    assert run([1, 3, 9, 27, 81], "gm11").runaway[0]
    assert falling.runaway[0]
    assert falling.values.min() == 0
    assert not run(YARN, "gm11t").runaway[0]
