from tests.deployment import ok

READ = """async (text) => {
    const { readSeries } = await import("./console/parts/pasted-series.js");
    try {
        return JSON.parse(JSON.stringify(readSeries(text)));
    } catch (problem) {
        return problem.detail;
    }
}"""
VALUES = {"values": [412, 431.5, -7]}
YEARS = VALUES | {"periods": ["2021", "2022", "2023"]}
AS_PASTED = {
    "412\n431.5\n-7\n": VALUES,
    "\npupils\r\n412\r\n431.5\r\n−7": VALUES,
    "412, 431.5, -7": VALUES,
    "412,431.5,-7": VALUES,
    "412 431.5 -7": VALUES,
    "412\t431.5\t-7": VALUES,
    "４１２，４３１.５，-７": VALUES,
    "412; 431,5; -7": VALUES,
    "年份\t人数\n2021\t412\n2022\t431.5\n2023\t-7": YEARS,
    "year,pupils\n2021,412\n2022,431.5\n2023,-7": YEARS,
    "2021;412\n2022;431,5\n2023;-7": YEARS,
    "2021 412\n2022, 431.5\n2023   -7": YEARS,
    "2021\t2022\t2023\n412\t431.5\t-7": YEARS,
    "year\t2021\t2022\t2023\npupils\t412\t431.5\t-7": YEARS,
    "Fall 2021 1,234.5\nSpring 2022\t91%": {
        "values": [1234.5, 91],
        "periods": ["Fall 2021", "Spring 2022"],
    },
}
REFUSED = {
    "1,234\n1,300": "Line 1 has “1,234”, where the comma",
    "1,50\n2,60": "Line 1 has “1,50”, where the comma",
    "2021\t1,234\n2022\t1,300": "Line 1 has “1,234”, where the comma",
    "412\n\n446": "Line 2 lacks",
    "2021\t412\n2022\t\n2023\t446": "Line 2 lacks",
    "2021\t412\n2022\t": "Line 2 lacks",
    "2021\tn/a\n2022\t431\n2023\t446": "Line 1 has “n/a”, which is not a number",
    "412\n0x1f": "Line 2 has “0x1f”, which is not a number",
    "412 1e999": "Value 2 has “1e999”, which is not a number",
    "2021 412 5\n2022 431 6": "Line 1 has more than two columns",
}


def test_a_series_is_read_as_it_was_meant_or_refused_with_the_cause(console):
    assert {text: console.page.evaluate(READ, text) for text in AS_PASTED} == AS_PASTED
    refusals = {text: str(console.page.evaluate(READ, text)) for text in REFUSED}
    assert {text: refusals[text][: len(start)] for text, start in REFUSED.items()} == REFUSED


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
