"""Marked values go in every kind of cell, and none may reach a key that can't read the rows."""

import re

import numpy as np
import pytest

from app.services.reports.plots.catalog import PLOTS
from tests.deployment import ok, problem, sqlite_only
from tests.services.erasure.people import send_batch

pytestmark = sqlite_only

# Text holds the mark, numbers end in its digits, and the oldest student has its birthday.
MARK, DIGITS, BIRTHDAY = "Zqx", "7391", "1987-03-17"
ROW = {"pupil": "Ann", "essay": "x", "club": "chess", "quiz": 500, "joined": "1900-01-01"}


def marked(number):
    return float(f"{number:.0f}.{DIGITS}")


def name(index):
    return f"{MARK}{chr(97 + index % 26)}{chr(97 + index // 26)}"


def students():
    """Each of twenty has three rows, so that a name can be a class."""
    rng, rows = np.random.default_rng(0), []
    for index in range(60):
        quiz = rng.uniform(20, 90)
        rows.append(
            {
                "student_id": f"{MARK}{index // 3}",
                "pupil": name(index // 3),
                "essay": f"{name(index)} wrote at great length about what they did last summer",
                "club": ("chess", "drama")[index % 2],
                "quiz": marked(quiz),
                "joined": f"{2005 + index % 9}-0{1 + index % 7}-1{index % 10}",
                "final": marked(quiz * 0.8 + rng.normal(0, 5)),
            }
        )
    rows[0] |= {"joined": BIRTHDAY, "club": f"{MARK} is on probation"}
    rows[4]["quiz"], rows[7]["final"] = f"{MARK} was ill", f"{MARK} cheated"
    return rows


def grade_points():
    return [
        {
            "Schülerin": name(index),
            "year": 2018 + step,
            "gpa": marked(2 + (index + step * step) % 7),
        }
        for index in range(8)
        for step in range(6)
    ]


@pytest.fixture
def school(admin):
    school = admin.in_workspace()
    table, series = school.upload(students()), school.upload(grade_points())
    used = ["pupil", "essay", "club", "quiz", "joined"]
    trainings = [
        school.send_training(table, model="marks", features=used, subgroups=["pupil", "quiz"]),
        school.send_training(
            table, model="names", target="pupil", task="classification", positive_class=name(0)
        ),
        school.send_training(
            series, model="gpa", target="gpa", algorithm="gm11", series_column="Schülerin"
        ),
    ]
    assert [school.finish(job)["error"] for job in trainings] == [None] * 3
    return school


def everything(api, paths, *, with_plots):
    """By request, the text of each answer."""
    tensors = [
        {"name": n, "shape": [1], "datatype": "BYTES", "data": [str(c)]} for n, c in ROW.items()
    ]
    bodies = {
        "predict": {"rows": [ROW], "explain": True},
        "infer": {"inputs": tensors},
        "forecast": {"horizon": 2},
    }
    answers = {}
    for model in ("marks", "names", "gpa"):
        for template, methods in paths.items():
            # Drawing is slow, so of the plots without rows one key gets those in the cards.
            plots = [plot for plot in PLOTS if PLOTS[plot].shows_rows]
            for plot in plots if "{plot}" in template else [""]:
                path = template.format(
                    name=model, version=1, plot=plot, id="", alias="", delivery=""
                )
                if body := bodies.get(path.rpartition("/")[2]):
                    answers[path] = api.post(path, json=body)
                elif "get" in methods and (with_plots or not path.endswith(("/card", "/"))):
                    answers[path] = api.get(path)
        answers[f"{model} with rows"] = api.get(f"/v1/models/{model}/versions/1/card?rows=true")
    return answers


def leaks(answers):
    # A drawing's coordinates and a metric's long tail can hold any digits.
    planted = re.compile(rf"{MARK}|\.{DIGITS}(?!\d)|\.739\d?\b|{BIRTHDAY}", re.IGNORECASE)
    texts = {path: re.sub(r"<[^>]*>", " ", answer.text) for path, answer in answers.items()}
    return {path: found[0] for path, text in texts.items() if (found := planted.search(text))}


def test_no_planted_value_reaches_a_key_that_may_not_read_the_rows(school):
    paths = ok(school.get("/openapi.json"))["paths"]
    owner = ok(school.get("/v1/keys/current"))["owner"]
    portal = school.with_role("predict", owner=owner)
    teacher = school.with_role("score")
    colleague = school.with_role("train", models=["marks", "names", "gpa"])

    for low in (portal, teacher, colleague, school.with_role("monitor")):
        assert leaks(everything(low, paths, with_plots=low is portal)) == {}
    own = teacher.upload([ROW, ROW | {"quiz": 50}])
    body = {"dataset": own, "explain": True, "accept_shift": True}
    batch = teacher.finish(teacher.post("/v1/models/marks/batch-predictions", json=body))
    result = teacher.get(f"/v1/jobs/{batch['id']}/result")
    assert "out_of_range" in result.text and leaks({"result": result}) == {}
    problem(send_batch(teacher, "names", own), 403, "rows_not_allowed")

    # The same search does find them for a key that may read them.
    version, forecast = "/v1/models/marks/versions/1", "/v1/models/gpa/forecast"
    seen = {
        "version": school.get(version),
        "warning": school.send_rows("marks", [ROW]),
        "classes": school.get("/v1/models/names/versions"),
        "history": school.post(forecast, json={"horizon": 1}),
    }
    assert leaks(seen).keys() == seen.keys()

    # What a low role needs is still there.
    club = next(each for each in ok(portal.get(version))["features"] if each["name"] == "club")
    assert sorted(club["levels"]) == ["chess", "drama"]
    asked = {"horizon": 1, "series": [name(3)]}
    low, high = (ok(each.post(forecast, json=asked))["forecasts"][0] for each in (portal, school))
    assert (low["id"], low["values"], low["fitted"]) == (name(3), high["values"], [])
    assert low["diagnostics"]["relative_errors"] == [] != high["diagnostics"]["relative_errors"]


def test_a_persons_first_values_are_not_forecast_back_to_a_low_role(api):
    rows = [row for row in grade_points() if row["year"] < 2020 or row["Schülerin"] != name(0)]
    settings = {"target": "gpa", "algorithm": None, "series_column": "Schülerin"}
    path = f"/v1/models/{api.train(api.upload(rows), **settings)['model']}/forecast"
    portal = api.with_role("predict")

    problem(portal.post(path, json={"horizon": 1, "series": [name(0)]}), 403, "rows_not_allowed")
    forecasts = ok(portal.post(path, json={"horizon": 1}))["forecasts"]
    assert [(f["id"], f["diagnostics"]["max_relative_error"]) for f in forecasts] == [
        (None, None)
    ] * 7


def test_schools_keep_their_names_in_a_forecast(api):
    rows = [
        {"school": f"School {index}", "year": 2018 + step, "pupils": 80 + index + step}
        for index in range(9)
        for step in range(5)
    ]
    settings = {"target": "pupils", "algorithm": None, "series_column": "school"}
    model = api.train(api.upload(rows), **settings)["model"]

    answer = ok(api.with_role("predict").post(f"/v1/models/{model}/forecast", json={"horizon": 1}))

    assert [each["id"] for each in answer["forecasts"]] == [f"School {n}" for n in range(9)]
    assert all(each["fitted"] == [] for each in answer["forecasts"])
