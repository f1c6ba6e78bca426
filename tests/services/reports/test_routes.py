import re
from html.parser import HTMLParser

import numpy as np
import pytest

from tests.deployment import ok, problem, sqlite_only, unique
from tests.services.reports.svg import texts

AWKWARD = ["<img src=x onerror=alert(1)>", "$a^$ & $\\b$", "期中成绩"]
SMALL_GA = {"population": 6, "generations": 5, "epochs": 20}


class Card(HTMLParser):
    def __init__(self, response):
        super().__init__()
        assert response.status_code == 200, response.text
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def address(version):
    return f"/v1/models/{version['model']}/versions/{version['version']}"


def names(response):
    return [plot["name"] for plot in ok(response)["items"]]


def said(response):
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    return texts(response.content)


def test_the_card_has_every_part_and_the_versions_own_figures(api, students):
    version = api.train(students, subgroups=["track"], exclude=["absences"])

    response = api.get(f"{address(version)}/card")

    card = Card(response)
    parts = {"Metrics against the baseline", "Data", "Method", "Subgroups", "Limits"}
    assert parts | {"Columns left out", "absences", "track: arts"} <= set(card.texts)
    assert f"{version['metrics']['rmse']:.3g}" in card.texts
    assert f"{version['baseline']['rmse']:.3g}" in card.texts
    assert "svg" in card.tags
    assert "`" not in "".join(card.texts)
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


@sqlite_only
def test_users_text_stays_text_and_the_card_needs_nothing_else(api):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(40, 3)).round(2).tolist()
    labels = ["</svg><script>", "$及格$"]
    rows = [dict(zip(AWKWARD, row, strict=True), **{"<b>y": labels[row[0] > 0]}) for row in cells]
    version = api.train(api.upload(rows), target="<b>y", features=AWKWARD)

    card = Card(api.get(f"{address(version)}/card"))

    assert not {"script", "img", "b", "link", "iframe", "a"} & set(card.tags)
    assert set(AWKWARD) <= set(card.texts)
    assert all(value[0] == "#" for name, value in card.attributes if re.search("href|src", name))
    assert set(AWKWARD[1:]) <= set(said(api.get(f"{address(version)}/plots/importance")))
    assert "$及格$" in said(api.get(f"{address(version)}/plots/confusion"))
    assert "Glyph" not in api.process.log.read_text()


@sqlite_only
def test_single_rows_are_shown_only_to_keys_that_may_read_datasets(api, model):
    base, reader = f"/v1/models/{model}/versions/production", api.with_role("predict")
    private = {"predicted-vs-actual", "relative-error"}

    assert set(names(api.get(f"{base}/plots"))) - set(names(reader.get(f"{base}/plots"))) == private
    for plot in private:
        problem(reader.get(f"{base}/plots/{plot}"), 403, "role_too_low")
    problem(reader.get(f"{base}/card?rows=true"), 403, "role_too_low")
    assert "Mean actual" in said(reader.get(f"{base}/plots/calibration"))
    # A card gets passed around, so even an admin's has no rows unless they are asked for.
    assert "Relative error of each row" not in Card(api.get(f"{base}/card")).texts
    assert "Relative error of each row" in Card(api.get(f"{base}/card?rows=true")).texts


@sqlite_only
def test_two_versions_are_overlaid_if_they_answer_the_same_question(api, students):
    name = unique()
    base = address(api.train(students, model=name, algorithm="grnn"))
    api.train(students, model=name, algorithm="ga_bp", params=SMALL_GA)
    api.train(students, model=name, pass_mark=60)
    alone, together = (set(names(api.get(f"{base}/plots{q}"))) for q in ("", "?against=2"))

    assert "spread" in alone
    assert together - alone == {"fitness", "loss"}
    overlay = said(api.get(f"{base}/plots/predicted-vs-actual?against=2"))
    assert {"version 1 (grnn)", "version 2 (ga_bp)"} <= set(overlay)
    assert "Only version 2 (ga_bp) has this plot" in said(api.get(f"{base}/plots/loss?against=2"))
    assert "spread" in problem(api.get(f"{base}/plots/loss"), 404, "plot_not_found")
    problem(api.get(f"{base}/plots/importance?against=3"), 422, "not_comparable")
    problem(api.get(f"{base}/plots/importance?against=9"), 404, "version_not_found")
    problem(api.get(f"{base}/plots/pie"), 422, "invalid_request")


@sqlite_only
def test_a_forecast_version_is_drawn_for_the_series_that_is_asked_for(api):
    rows = [
        {"school": school, "year": 2015 + step, "pupils": start + 10 * step}
        for school, start in [("北校", 400), ("south", 9000)]
        for step in range(8)
    ]
    version = api.train(api.upload(rows), target="pupils", series_column="school", algorithm="auto")
    base = address(version)

    assert names(api.get(f"{base}/plots")) == ["forecast", "fit-error"]
    assert {"北校", "2015", "90% range"} <= set(said(api.get(f"{base}/plots/forecast")))
    assert {"south", "9000"} <= set(said(api.get(f"{base}/plots/forecast?series=SOUTH&horizon=1")))
    problem(api.get(f"{base}/plots/forecast?series=east"), 422, "unknown_series")
    assert {"北校", "2022", "Repeating the past"} <= set(Card(api.get(f"{base}/card")).texts)


@sqlite_only
def test_forecasts_are_overlaid_even_if_one_is_too_short_to_test(api):
    name = unique()

    def train(periods, pupils):
        rows = [{"period": period, "pupils": pupils} for period in periods]
        fields = {"target": "pupils", "time_column": "period", "algorithm": "auto"}
        return api.train(api.upload(rows), model=name, **fields)

    base = address(train([2020], 0))
    train(range(2015, 2023), 400)
    train(["2020-01", "2020-02", "2020-03"], 400)

    assert ok(api.get(f"{base}/summary"))["verdict"] == "untested"
    assert "Not tested" in Card(api.get(f"{base}/card")).texts
    for plot in ("forecast", "fit-error"):
        assert {"2015", "version 2 (auto)"} <= set(said(api.get(f"{base}/plots/{plot}?against=2")))
    problem(api.get(f"{base}/plots/forecast?against=3"), 422, "not_comparable")


@sqlite_only
def test_a_sent_series_is_drawn_in_time_order(api):
    def send(*series):
        return api.post("/v1/forecasts/plot", json={"series": series, "horizon": 2})

    newest_first = {"values": [470, 446, 431, 412], "periods": [2023, 2022, 2021, 2020]}
    oldest_first = {name: items[::-1] for name, items in newest_first.items()}

    assert {"2020", "2025"} <= set(said(drawn := send(newest_first)))
    assert drawn.content == send(oldest_first).content
    problem(send(oldest_first, oldest_first), 422, "too_many_series")
    problem(send({"values": ["many"]}), 422, "invalid_request")


@sqlite_only
def test_the_summary_counts_the_cases_found(api, students):
    version = api.train(students, pass_mark=60, threshold=0.3)
    (row,) = (row for row in version["thresholds"] if row["threshold"] == 0.3)

    summary = ok(api.get(f"{address(version)}/summary"))

    assert summary["verdict"] == "better_than_baseline"
    assert "whether “final” reaches 60" in summary["headline"]
    assert f"{row['caught']} of the {row['caught'] + row['missed']} “fail”" in summary["headline"]


@sqlite_only
@pytest.mark.parametrize("verdict", ["no_better_than_baseline", "arithmetic"])
def test_the_summary_does_not_praise_noise_or_sums(api, verdict):
    marks = np.random.default_rng(1).integers(0, 50, size=(60, 3)).tolist()
    is_sum = verdict == "arithmetic"
    rows = [{"a": a, "b": b, "final": a + b if is_sum else noise} for a, b, noise in marks]

    version = api.train(api.upload(rows), features=["a", "b"])

    summary = ok(api.get(f"{address(version)}/summary"))
    assert summary["verdict"] == verdict
    assert summary["cautions"]
