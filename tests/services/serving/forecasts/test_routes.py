import pytest

from tests.deployment import STUDENTS, ok, problem, sqlite_only, unique
from tests.engine.forecast.running import YARN

ENROLMENT = [
    {"school": school, "year": f"{year}-{year + 1}", "pupils": start + step * (year - 2018)}
    for year in (2021, 2018, 2023, 2019, 2022, 2020)
    for school, start, step in (("North", 400, 10), ("South", 250, -50))
]
FIELDS = {"task": "forecast", "algorithm": None, "target": "pupils", "time_column": "year"}


def send(api, *series, **fields):
    series = [one if isinstance(one, dict) else {"values": one} for one in series]
    return api.post("/v1/forecasts", json={"series": series, "horizon": 2, **fields})


@sqlite_only
def test_series_are_answered_in_the_order_asked(api):
    line, textbook = [1, 2, 3, 4, 5], [2.874, 3.278, 3.337, 3.390, 3.679]
    sent = [{"id": 7, "values": textbook}, {"id": "yarn", "values": YARN}, line]
    first, second, third = ok(send(api, *sent, algorithm="gm11"))["forecasts"]
    assert [first["id"], second["id"], third["id"]] == [7, "yarn", None]
    assert first["values"] == pytest.approx([3.750656, 3.892825])
    assert first["parameters"] == pytest.approx({"a": -0.03720438, "b": 0, "u": 3.065363})
    assert len(first["fitted"]) == len(first["diagnostics"]["relative_errors"]) == 5
    assert (first["diagnostics"]["grade"], second["diagnostics"]["grade"]) == (1, 4)
    assert [warning["code"] for warning in second["warnings"]] == ["poor_fit"]


@sqlite_only
def test_a_large_call_gives_each_series_what_it_gets_alone(api):
    many = [[n + value for value in YARN[: 1 + n % 11]] for n in range(-9, 500)]
    together = ok(send(api, *many))["forecasts"]
    for index in (0, 9, 250):
        (alone,) = ok(send(api, many[index]))["forecasts"]
        assert together[index]["high"] == pytest.approx(alone["high"])


@sqlite_only
def test_undefined_figures_are_null(api):
    (zeros,) = ok(send(api, [0, 0, 0, 0], algorithm="grey_nn"))["forecasts"]
    assert zeros["values"] == [0, 0]
    assert zeros["parameters"]["w22"] is zeros["diagnostics"]["max_relative_error"] is None


@sqlite_only
def test_each_series_periods_order_it_and_set_its_season(api):
    terms = [f"{year}-{year + 1}-{term}" for year in (2023, 2022, 2021) for term in (2, 1)]
    by_term = {"values": [20, 10] * 3, "periods": terms}
    by_year = {"values": [5, 4, 3, 2, 1], "periods": [2024, 2023, 2022, 2021, 2020]}
    first, second = ok(send(api, by_term, by_year))["forecasts"]
    assert first["periods"] == ["2024-2025-1", "2024-2025-2"]
    assert first["values"] == pytest.approx([10, 20])
    assert second["periods"] == ["2025", "2026"]
    assert second["values"] == pytest.approx([6, 7], rel=1e-3)


@sqlite_only
@pytest.mark.parametrize("fields", [{"season_length": 2}, {"params": {"season_length": 2}}])
def test_a_season_can_be_stated(api, fields):
    (found,) = ok(send(api, [10, 20] * 3, **fields))["forecasts"]
    assert found["values"] == pytest.approx([10, 20])


@sqlite_only
def test_more_coverage_widens_the_interval(api):
    narrow, wide = (ok(send(api, YARN, coverage=c))["forecasts"][0] for c in (0.5, 0.99))
    assert wide["low"][0] < narrow["low"][0] < narrow["high"][0] < wide["high"][0]


@sqlite_only
@pytest.mark.parametrize(
    ("series", "fields", "status", "code", "named"),
    [
        ([[]], {}, 422, "invalid_request", "series.0.values"),
        ([[1, None, 3]], {}, 422, "invalid_request", "series.0.values.1"),
        ([[1, "NaN"]], {}, 422, "invalid_request", "finite"),
        ([YARN], {"horizon": 10**9}, 422, "invalid_request", "horizon"),
        ([YARN], {"horizn": 2}, 422, "invalid_request", "horizn"),
        ([YARN], {"algorithm": "grnn"}, 422, "invalid_request", "gm11"),
        ([YARN], {"params": {"epochs": 5}}, 422, "invalid_params", "epochs"),
        ([YARN], {"params": {"season_length": [2]}}, 422, "invalid_params", "season_length"),
        ([YARN, [-1, 2, -3, 4]], {"algorithm": "gm11"}, 422, "unsuitable_series", "series 2"),
        ([{"values": [1, 2], "periods": [1]}], {}, 422, "invalid_periods", "1 periods"),
        ([{"values": [1, 2], "periods": [1, "x"]}], {}, 422, "invalid_periods", "Period 2"),
        (
            [{"values": [1, 2, 3], "periods": [2020, 2021, 2023]}],
            {},
            422,
            "missing_periods",
            "2022",
        ),
        ([[1] * 10_001], {}, 413, "series_too_long", "10,000"),
        ([[1]] * 1001, {"horizon": 1000}, 413, "forecast_too_large", "1,000,000"),
        ([[1]] * 50_001, {}, 413, "too_many_series", "50,000"),
        (
            [[1] * 6000],
            {"algorithm": "grey_nn", "params": {"epochs": 20_000}},
            413,
            "too_much_training",
            "epochs",
        ),
    ],
)
def test_refusals_name_the_cause(api, series, fields, status, code, named):
    assert named in problem(send(api, *series, **fields), status, code)


def test_a_stored_version_is_back_tested_and_continues_its_series(api):
    version = api.train(api.upload(ENROLMENT), **FIELDS, series_column="school")
    assert (version["task"], version["series_count"]) == ("forecast", 2)
    assert version["metrics"]["mae"] < version["baseline"]["mae"]

    address = f"/v1/models/{version['model']}/forecast"
    north, south = ok(api.post(address, json={"horizon": 2}))["forecasts"]
    assert (north["id"], north["periods"]) == ("North", ["2024-2025", "2025-2026"])
    assert north["values"] == pytest.approx([460, 470], rel=1e-3)
    assert south["values"] == south["low"] == [0, 0]
    chosen = api.post(address, params={"version": 1}, json={"horizon": 2, "series": ["south"]})
    assert ok(chosen)["forecasts"] == [south]
    problem(api.post(address, json={"horizon": 2, "series": ["East"]}), 422, "unknown_series")
    problem(api.send_rows(version["model"]), 422, "wrong_task")


@sqlite_only
def test_the_yarn_recipe_trains_the_network_on_the_example(api):
    dataset = api.upload(STUDENTS.with_name("yarn-output.csv"))
    version = api.train(dataset, recipe="yarn-output", algorithm=None, target=None)
    answer = ok(api.post(f"/v1/models/{version['model']}/forecast", json={"horizon": 1}))
    (found,) = answer["forecasts"]
    assert found["periods"] == ["2000"]
    assert found["diagnostics"]["max_relative_error"] <= 0.042
    # Five held-out years can't bound a share of their own variance.
    assert version["metric_intervals"].keys() == {"rmse", "mae", "bias"}
    assert (version["features"], version["excluded"], version["seed"]) == ([], [], 0)
    assert ok(api.get(f"/v1/models/{version['model']}/versions/1/curves")) == {"curves": {}}


@pytest.mark.parametrize(
    ("periods", "following"),
    [
        ([2019.0, 2020.0, 2021.0, 2022.0], "2023"),
        (["2007-08", "2008-09", "2009-10", "2010-11"], "2011-12"),
        (["2008/09", "2009/10", "2010/11", "2011/12"], "2012/13"),
        (["2023-10-31", "2023-11-30", "2023-12-31", "2024-01-31"], "2024-02-29"),
        (["2023-09", "2023-10", "2023-11", "2023-12"], "2024-01"),
        ([20221, 20222, 20231, 20232], "20241"),
        (["Fall 2022", "Spring 2023", "Fall 2023", "Spring 2024"], "Fall 2024"),
    ],
)
def test_stored_and_sent_series_get_the_same_forecast(api, periods, following):
    values = [4, 5, 6, 8]
    rows = "".join(f"{period},{value}\n" for period, value in zip(periods, values, strict=True))
    model = api.train(api.upload(f"year,pupils\n{rows}".encode()), **FIELDS)["model"]

    stored = ok(api.post(f"/v1/models/{model}/forecast", json={"horizon": 2}))["forecasts"]
    sent = ok(send(api, {"id": "pupils", "values": values, "periods": periods}))["forecasts"]

    assert stored == sent
    assert sent[0]["periods"][0] == following


@sqlite_only
def test_rows_without_periods_keep_their_order_however_a_series_is_spelt(api):
    names = ["Year  7", "year 7", "Ｙear 7", "Year 7"]
    rows = [{"group": name, "pupils": 10 * n} for n, name in enumerate(names, 1)]
    fields = FIELDS | {"time_column": None, "series_column": "group"}

    (series,) = api.train(api.upload(rows), **fields)["series"]

    assert (series["points"], series["last_period"]) == (4, "4")


def test_a_gap_fails_the_training_and_is_named(api):
    rows = [row for row in ENROLMENT if row["year"] != "2020-2021"]
    job = api.finish(api.send_training(api.upload(rows), **FIELDS, series_column="school"))
    assert (job["status"], job["error"]["code"]) == ("failed", "missing_periods")
    assert "2020-2021 in series 'North'" in job["error"]["detail"]


@sqlite_only
def test_a_model_of_rows_has_no_forecast(api, model):
    problem(api.post(f"/v1/models/{model}/forecast", json={"horizon": 1}), 422, "wrong_task")


@sqlite_only
def test_keys_are_checked(api):
    limited = api.with_role("predict", models=[unique()])
    ok(send(limited, YARN))
    problem(limited.post("/v1/models/other/forecast", json={"horizon": 1}), 403)
    problem(send(api.with_key(None), YARN), 401)


@sqlite_only
def test_the_documented_example_works(api):
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"]
    answer = ok(api.post("/v1/forecasts", json=schemas["ForecastRequest"]["examples"][0]))
    assert answer["forecasts"][0].keys() <= schemas["SeriesForecast"]["properties"].keys()
    assert answer["forecasts"][0]["periods"][0] == "2025-2026"
