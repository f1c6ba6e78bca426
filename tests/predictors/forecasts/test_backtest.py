import numpy as np
import pytest
from scipy.stats import t

from app.engine.estimators.contract import no_progress
from app.engine.forecast.methods import Method
from app.engine.forecast.params import ForecastParams
from app.engine.validation.metrics import paired_p_value
from app.predictors.forecasts.backtest import back_test


def performance(series, algorithm="auto", season_length=1, ends=None):
    method = Method(algorithm, ForecastParams(season_length=season_length))
    return back_test(series, np.array(ends or [0] * len(series)), method, no_progress)[0]


def share_of_wins(series, **method):
    return np.mean([performance([one], **method).beats_baseline for one in series])


def noise(count, points):
    return np.random.default_rng(0).normal(size=(count, points))


@pytest.mark.parametrize("algorithm", ["auto", "gm11"])
def test_random_walks_seldom_beat_repeating_the_last_value(algorithm):
    assert share_of_wins(100 + noise(400, 12).cumsum(axis=1), algorithm=algorithm) <= 0.04


@pytest.mark.parametrize(("points", "season_length"), [(10, 1), (12, 1), (48, 12)])
def test_a_clear_trend_usually_wins(points, season_length):
    time = np.arange(points)
    series = 100 + 3 * time + 10 * np.sin(2 * np.pi * time / season_length) + noise(40, points)

    assert share_of_wins(series, season_length=season_length) >= 0.75


@pytest.mark.parametrize("copies", [3, 12])
def test_copies_of_a_series_add_no_evidence(copies):
    walk = 100 + noise(1, 20).cumsum()
    alone = performance([walk]).p_value

    assert performance([walk * 2**i for i in range(copies)]).p_value == pytest.approx(alone)


def test_copies_that_end_in_different_periods_seldom_win():
    ends = [20, 19, 18, 17, 16] * 2
    walks = 100 + noise(200, 20).cumsum(axis=1)

    wins = [performance([w[:end] for end in ends], ends=ends).beats_baseline for w in walks]

    assert np.mean(wins) <= 0.04


@pytest.mark.parametrize("values", [[1.0], [1.0, 2.0], [1.0, 2.0, 3.0], [5.0] * 12])
def test_one_origin_or_no_change_is_no_evidence(values):
    assert performance([np.array(values)]).p_value == 1


@pytest.mark.parametrize(("n", "h"), [(12, 3), (6, 2)])
def test_overlapping_losses_get_the_corrected_diebold_mariano_test(n, h):
    gains = 1 + np.sin(np.arange(n) / 2)
    centred = gains - gains.mean()
    autocovariances = np.correlate(centred, centred, "full")[n - h : n + h - 1] / n
    statistic = gains.mean() / np.sqrt(autocovariances.sum() / n)
    correction = np.sqrt((n + 1 - 2 * h + h * (h - 1) / n) / n)

    found = paired_p_value(np.ones(n), 1 + gains, np.arange(n), overlap=2)

    assert found == pytest.approx(t.sf(correction * statistic, n - 1))


def test_alternating_gains_do_not_shrink_the_variance():
    losses = np.ones(6), np.tile([1.0, 3.0], 3), np.arange(6)

    assert paired_p_value(*losses, overlap=2) > paired_p_value(*losses)
