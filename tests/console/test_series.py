from tests.deployment import ok


def test_a_pasted_series_gets_the_apis_forecast_and_a_plot(console, api):
    console.sign_in(api.with_role("predict").key, "forecast")
    series = {"periods": [2020, 2021, 2022, 2023], "values": [412, 431, 446, 470]}
    (expected,) = ok(api.post("/v1/forecasts", json={"series": [series], "horizon": 2}))[
        "forecasts"
    ]

    console.field("Past values").fill("2020\t412\n2021\t431\n2022\t446\n2023\t470")
    console.field("Periods ahead").fill("2")
    console.button("Forecast").click()

    shown = [(row[0], round(float(row[1]))) for row in console.table("Forecast values")]
    assert shown == [*zip(["2024", "2025"], map(round, expected["values"]), strict=True)]
    console.shows_plot("Where it is heading")


def test_a_typo_in_a_pasted_series_is_named(console, api):
    console.sign_in(api.with_role("predict").key, "forecast")

    console.field("Past values").fill("412\n4x3\n446")
    console.button("Forecast").click()

    assert "Line 2" in console.page.get_by_role("alert").inner_text()
