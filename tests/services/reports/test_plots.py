"""Drawn here without a server, from versions that hold only what the plot reads."""

import io

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from app.predictors.quality.report import Importance, RowCounts
from app.services.registry.records import HELD_OUT
from app.services.registry.schemas import PredictorVersion
from app.services.reports.plots import forecasts, outcomes
from app.services.reports.plots.catalog import PlotData
from app.services.reports.plots.drawing import draw, draw_sent_series
from app.services.serving.forecasts.schemas import ForecastRequest
from app.services.serving.forecasts.service import forecast_sent
from tests.services.reports.svg import texts


def subject(actual, predicted, chances=None, curves=None, **fields):
    """`chances` are the probabilities of each class."""
    columns = {f"probability:{label}": values for label, values in (chances or {}).items()}
    buffer = io.BytesIO()
    frame = pl.DataFrame({"actual": actual, "predicted": predicted, **columns})
    frame.with_row_index("row").write_parquet(buffer)
    usual = {
        "version": 1,
        "algorithm": "bp",
        "target": "final",
        "task": "classification" if chances else "regression",
        "classes": list(chances) if chances else None,
        "positive_class": None,
        "rows": RowCounts.model_construct(held_out=len(actual)),
    }
    version = PredictorVersion.model_construct(**usual | fields)
    return PlotData(version, curves or {}, {HELD_OUT: buffer.getvalue()})


def classified(count, labels, **fields):
    rng = np.random.default_rng(3)
    chances = rng.dirichlet(np.ones(len(labels)), count)
    drawn = (chances.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)
    actual, predicted = np.array(labels)[drawn], np.array(labels)[chances.argmax(axis=1)]
    by_class = dict(zip(labels, chances.T, strict=True))
    return subject(actual, predicted, by_class, **fields), actual, predicted, chances


def axes_of(plot, one):
    figure = Figure()
    plot(figure, [one])
    return figure.axes[0]


def test_dots_and_relative_errors_are_the_held_out_rows():
    one = subject([50.0, 0.0, -20.0], [55.0, 1.0, -25.0])

    dots = axes_of(outcomes.predicted_vs_actual, one).lines[0].get_xydata()
    errors = axes_of(outcomes.relative_error, one).lines[0].get_xydata()

    assert_array_equal(dots, [[50, 55], [0, 1], [-20, -25]])
    assert_allclose(errors, [[1, 0.1], [3, -0.25]])


@pytest.mark.parametrize("flagged", ["b", None])
def test_calibration_matches_scikit_learn(flagged):
    one, actual, predicted, chances = classified(500, ["a", "b", "c"], positive_class=flagged)
    truth = (
        (actual == "b", chances[:, 1]) if flagged else (actual == predicted, chances.max(axis=1))
    )
    shares, stated = calibration_curve(*truth, n_bins=10, strategy="quantile")

    points = axes_of(outcomes.calibration, one).lines[0].get_xydata()

    assert_allclose(points, np.c_[stated, shares])


def test_a_group_has_ten_rows_at_least_and_wilsons_interval():
    happened = np.r_[np.zeros(15), np.ones(4), np.zeros(10)]

    _, shares, bars = outcomes.group_means(np.arange(29.0), happened, are_shares=True)

    expected = [binomtest(*group).proportion_ci(method="wilson") for group in [(0, 15), (4, 14)]]
    assert_allclose(np.c_[shares - bars[0], shares + bars[1]], expected, atol=1e-4)


def test_a_file_sorted_by_its_target_lends_no_pattern_to_equal_predictions():
    _, means, _ = outcomes.group_means(np.zeros(1000), np.arange(1000.0), are_shares=False)

    assert np.ptp(means) < 200


@pytest.mark.parametrize("count", [3, 40])
def test_confusion_matches_scikit_learn_with_rare_classes_as_one(count):
    one, actual, predicted, _ = classified(600, [f"class {number}" for number in range(count)])

    labels, counts = outcomes.confusion_counts(one)

    merged = (np.where(np.isin(each, labels), each, "(others)") for each in (actual, predicted))
    assert len(labels) == min(count, 10)
    assert_array_equal(counts, confusion_matrix(*merged, labels=labels))
    assert str(counts.max()) in texts(draw("confusion", [one, one]))


def test_a_million_rows_make_small_files_that_say_what_they_leave_out():
    actual = np.random.default_rng(0).normal(70, 10, 1_000_000).round()
    one = subject(actual, actual + 1)

    for plot in ("predicted-vs-actual", "relative-error", "calibration"):
        svg = draw(plot, [one])
        assert len(svg) < 200_000
        assert ("of 1,000,000 rows" in svg) == (plot != "calibration")


@pytest.mark.parametrize("value", [0.0, 1e30, 1e-300])
@pytest.mark.parametrize("plot", ["predicted-vs-actual", "relative-error", "calibration"])
def test_rows_that_are_all_alike_are_drawn(plot, value):
    assert texts(draw(plot, [subject([value] * 20, [value] * 20)]))


def test_many_long_or_unprintable_headers_are_cut_to_fit():
    columns = ["bell\x07 _x", "很长的标题" * 20, *(f"quiz {number}" for number in range(500))]
    ranked = [Importance(column=c, importance=-n, leaned_on=False) for n, c in enumerate(columns)]

    shown = texts(draw("importance", [subject([1.0], [1.0], importance=ranked)]))

    assert {"bell  _x", "12 of 502 columns"} <= set(shown)
    assert max(map(len, shown)) < 30


@pytest.mark.parametrize("least", [0.001, 0.0])
def test_steep_curves_get_plain_labels(least):
    curve = {"x": [0.01, 1, 100], "y": [10, 1, least]}
    one = subject([1.0], [1.0], curves={"loss_by_epoch": curve, "error_by_spread": curve})

    assert ("0.01" in texts(draw("loss", [one]))) == (least > 0)
    assert {"0.01", "1", "100"} <= set(texts(draw("spread", [one])))


def test_the_band_is_the_forecasts_own_interval():
    request = ForecastRequest(series=[{"values": [412, 431, 446, 470, 481]}], horizon=2)
    (series,), (answer,) = forecast_sent(request)
    figure = Figure()

    forecasts.draw_projections(figure, [forecasts.Projection("", series, answer, 0.9)], "")

    corners = {tuple(point) for point in figure.axes[0].collections[0].get_paths()[0].vertices}
    ends = {(6 + step, answer[end][step]) for step in range(2) for end in ("low", "high")}
    assert corners == ends | {(5, 481)}


@pytest.mark.parametrize("values", [[5], [0, 0, 0], [-1e15, 1e15] * 3, list(range(3000))])
def test_any_series_is_drawn(values):
    request = ForecastRequest(series=[{"values": values}], horizon=100)

    assert "Forecast" in texts(draw_sent_series(request))
