import numpy as np
import pytest

from app.infra.settings import Settings
from app.predictors.personal_values import series_name_people
from app.predictors.training.fitting import fit_predictor
from app.predictors.training.spec import TrainingSpec
from app.tables.columns import Column
from app.tables.options import ReadOptions
from app.tables.reading import read_rows

NAMES = [f"{a}{b.lower()}a {b}{a.lower()}son" for a in "BDKM" for b in "ELORU"]
SCHOOLS = [f"{name.split()[0]} High School" for name in NAMES]
REMARK = "expelled with twin Jo for fighting"


def report_of(count, columns, **fields):
    """Each column goes round its values."""
    rng = np.random.default_rng(0)
    rows = [
        {"quiz": rng.normal(60, 10), "final": rng.normal(60, 10)}
        | {name: values[index % len(values)] for name, values in columns.items()}
        for index in range(count)
    ]
    spec = TrainingSpec.model_validate({"target": "final", "algorithm": "linear"} | fields)
    return fit_predictor(read_rows(rows, ReadOptions(), Settings()), spec).report


def test_names_with_several_rows_each_are_personal_under_any_header():
    report = report_of(120, {"Alumno": NAMES, "track": ["arts", "science", "trade"]})

    assert {name: sorted(found) for name, found in report.personal_values.items()} == {
        "Alumno": sorted(NAMES)
    }


def test_ids_show_that_a_tutors_rows_are_different_peoples():
    columns = {"student_id": [f"S{n}" for n in range(120)], "tutor": NAMES}

    assert report_of(120, columns).personal_values == {}


def test_schools_that_are_held_out_together_do_not_count_as_four_people():
    columns = {"school": [*"WXYZ"], "track": ["arts", "science", "trade"], "level": [*"123456789"]}
    validation = {"keep_together": "school", "folds": 4}

    report = report_of(360, columns, target="level", task="classification", validation=validation)

    assert (report.personal_values, report.names_people) == ({}, False)


@pytest.mark.parametrize(
    ("classes", "said", "expected"),
    [
        (NAMES, None, True),
        (NAMES, False, False),
        (SCHOOLS, None, False),
        ([*["pass", "fail"] * 29, "pass", REMARK], None, True),
        ([*["pass", "fail"] * 29, "pass", "withdrawn"], None, False),
    ],
)
def test_classes_that_are_names_or_remarks_close_a_model(classes, said, expected):
    report = report_of(120, {"Scholar": classes}, target="Scholar", names_people=said)

    assert report.names_people == expected
    assert ("names_people" in {notice.code for notice in report.notices}) == expected


@pytest.mark.parametrize(
    ("header", "ids", "high", "expected"),
    [
        ("Child", NAMES, 1600, True),
        ("对象", [a + b for a in "王李张" for b in "芳伟静磊"], 750, True),
        ("who", [f"x{n}" for n in range(9)], 4, True),
        ("student_id", ["1", "2"], 1600, True),
        ("School name", NAMES, 100, False),
        ("where", SCHOOLS, 1600, False),
        ("kiln", ["east", "west"], 60, False),
    ],
)
def test_series_are_people_by_their_header_ids_or_values(header, ids, high, expected):
    column = Column(name=header, type="category", missing=0, distinct=len(ids))

    assert series_name_people(column, ids, 1, high) == expected
