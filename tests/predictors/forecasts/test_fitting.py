import numpy as np
import pytest

from app.engine.forecast.params import MAX_POINTS
from app.infra.errors import InvalidInputError, TooLargeError
from app.infra.settings import Settings
from app.predictors.artifact import Artifact
from app.predictors.forecasts.fitting import fit_forecaster
from app.predictors.forecasts.forecaster import Forecaster
from app.predictors.forecasts.spec import ForecastSpec
from app.tables.options import ReadOptions
from app.tables.reading import read_file
from tests.engine.forecast.running import YARN, run


@pytest.fixture
def fit(tmp_path):
    def fit(text, **fields):
        path = tmp_path / "series.csv"
        path.write_text(text.replace(";", "\n"), encoding="utf-8")
        table = read_file(path, ReadOptions(), Settings())
        trained = fit_forecaster(table, ForecastSpec(**{"target": "n", **fields}))
        return trained.report, Forecaster.from_artifact(Artifact.from_bytes(trained.artifact))

    return fit


def yearly(values):
    return "year,n;" + ";".join(f"{1989 + i},{value}" for i, value in enumerate(values))


def codes(report):
    return {notice.code for notice in report.notices}


def test_unsorted_series_are_told_apart_and_continued_from_their_own_ends(fit):
    report, forecaster = fit(
        "School,Year,n;North,2022/23,30;South,2020/21,7;north ,2020/21,10;North,2023/24,40;"
        "South,2021/22,7;North,2021/22,20;North,2024/25,",
        time_column="year",
        series_column="school",
    )
    north, south = forecaster.forecast(2)
    assert (north["id"], north["periods"]) == ("North", ["2024/25", "2025/26"])
    assert north["values"] == pytest.approx([50, 60], rel=0.02)
    assert (south["periods"], south["values"]) == (["2022/23", "2023/24"], [7, 7])
    assert forecaster.forecast(2, ids=["SOUTH"]) == [south]
    assert report.series[0].first_period == "2020/21"
    assert {"rows_without_target", "short_series"} <= codes(report)


@pytest.mark.parametrize(
    ("periods", "following"),
    [
        ("2023-10 2023-11 2023-12", "2024-01"),
        ("2023/10/31 2023/11/30 2023/12/31", "2024-01-31"),
        ("2009-10 2010-11 2011-12", "2012-13"),
        ("2021-2022 2022-2023 2023-2024", "2024-2025"),
        ("2023-2024-1 2023-2024-2 2024-2025-1", "2024-2025-2"),
        ("2023.1 2023.2 2024.1", "2024.2"),
        ("202311 202312 202401", "202402"),
        ("2021年 2022年 2023年", "2024年"),
    ],
)
def test_periods_survive_the_file_reader(fit, periods, following):
    rows = ";".join(f"{period},{i + 5}" for i, period in enumerate(periods.split()))
    _, forecaster = fit(f"when,n;{rows}", time_column="when")
    assert forecaster.forecast(1)[0]["periods"] == [following]


def test_a_file_sorted_newest_first_is_read_by_its_evident_time_column(fit):
    report, forecaster = fit("Year,n;2024,50;2023,40;2022,30;2021,20;2020,10")
    assert report.time_column == "Year"
    assert forecaster.forecast(1)[0]["values"] == pytest.approx([60], rel=0.01)


def test_without_a_time_column_the_rows_are_in_order(fit):
    report, forecaster = fit("k,n;a,1;b,9;a,2;b,9;a,3", series_column="k")
    assert [entry["periods"] for entry in forecaster.forecast(1)] == [["4"], ["3"]]
    assert "time_order_assumed" in codes(report)


def test_terms_bring_their_season_and_a_seasonal_baseline(fit):
    rows = ";".join(f"{y}-{y + 1}-{t},{400 - 90 * t}" for y in range(2018, 2024) for t in (1, 2))
    report, forecaster = fit(f"term,n;{rows}")
    assert forecaster.forecast(2)[0]["values"] == pytest.approx([310, 220])
    assert (report.season_length, report.baseline["mae"]) == (2, 0)
    assert fit(f"term,n;{rows}", season_length=1)[0].baseline["mae"] > 0


@pytest.mark.parametrize("algorithm", ["auto", "gm11t"])
def test_metrics_match_refitting_without_the_scored_points(fit, algorithm):
    report, _ = fit(yearly(YARN), algorithm=algorithm)
    errors, naive = [], []
    for kept in range(6, len(YARN)):
        actual = np.array(YARN[kept : kept + 3])
        errors += list(run(YARN[:kept], algorithm, horizon=len(actual)).values[0] - actual)
        naive += list(YARN[kept - 1] - actual)
    assert report.validation.forecasts == len(errors)
    assert report.metrics["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert report.baseline["mae"] == pytest.approx(np.abs(naive).mean())


def test_a_series_too_short_to_score_says_so(fit):
    report, _ = fit(yearly(YARN[:4]), algorithm="gm11")
    assert report.metrics["rmse"] is None
    assert "not_back_tested" in codes(report)


def test_a_runaway_is_a_notice_on_the_version(fit):
    report, _ = fit(yearly([1, 1, 1, 1, 2, 90, 2, 1, 300]), algorithm="gm11t")
    assert "runaway_forecast" in codes(report)


@pytest.mark.parametrize(
    ("text", "fields", "code", "named"),
    [
        (yearly([1, 2, "", 4]), {}, "missing_periods", "1991"),
        ("k,n;a,1;a,;a,3", {}, "missing_periods", "for 2 in"),
        ("year,k,n;2020,a,1;2020,b,2;2021,a,3", {}, "repeated_periods", "series_column"),
        (
            "year,k,n;2020,a,1;2021,a,2;2019,b,3;2020,b,3;2022,b,4",
            {"series_column": "k"},
            "missing_periods",
            "2021 in series 'b'",
        ),
        ("year,n;2020,1;,2;2022,3", {}, "invalid_cell", "Row 3, column 'year'"),
        ("year,n;2020,1;soon,2;2022,3", {}, "invalid_cell", "Row 3, column 'year': 'soon'"),
        (yearly([*range(30), "lots"]), {}, "invalid_cell", "Row 32, column 'n'"),
        (yearly(["up", "down"] * 4), {}, "target_not_numeric", "'n'"),
        ("year,month,n;2020,12,1;2021,1,2", {}, "time_column_needed", "'month'"),
        (yearly(YARN), {"time_column": "n"}, "conflicting_columns", "different"),
        (yearly(YARN), {"time_column": "yaer"}, "unknown_column", "'year'"),
        (yearly(YARN), {"params": {"goal": 1}}, "invalid_params", "goal"),
        (yearly([1, -2, 3, 4]), {"algorithm": "gm11"}, "unsuitable_series", "negative"),
    ],
)
def test_what_cannot_be_forecast_is_named(fit, text, fields, code, named):
    with pytest.raises(InvalidInputError, match=named) as raised:
        fit(text, **fields)
    assert raised.value.code == code


def test_a_series_past_the_limit_is_refused(fit):
    with pytest.raises(TooLargeError):
        fit("k,n" + ";a,1.5" * (MAX_POINTS + 1))
