"""A predict call, a tensor, a batch and an evaluation read a header and a cell in one way."""

import csv
import io
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.infra.errors import InvalidInputError
from app.predictors.artifact import Artifact
from app.predictors.inference.scoring import score_table
from app.predictors.inputs.alignment import locate_in_table
from app.predictors.inputs.extraction import read_actual, read_codes
from app.predictors.inputs.features import KINDS, UNSEEN
from app.predictors.quality.evaluation import evaluate
from app.predictors.training.fitting import fit_predictor
from app.predictors.training.spec import TrainingSpec
from app.services.serving.protocol.inputs import read_codes as read_tensors
from app.services.serving.protocol.schemas import InputTensor
from app.tables.options import ReadOptions
from app.tables.reading import read_file, read_rows
from app.tables.stacking import stack
from app.tables.table import Table
from tests.predictors.synthetic import SETTINGS, load

QUIZ = "Quiz 1 (9002)"
# For each feature: the headers that mean it, and cells with the code that a person would give them.
HEADERS = {
    "income": ["income", "INCOME "],
    "mass": ["mass", "Mass"],
    QUIZ: [QUIZ, "Quiz 1 (9555)", "quiz_1"],
    "campus": ["campus", "Campus:"],
    "grade": ["grade", "ｇｒａｄｅ"],
    "cast": ["cast", "Cast"],
}
NAN, REFUSED = np.nan, None
CELLS = {
    "income": {
        "25.500": 25500,
        "31.000": 31000,
        "980": 980,
        25500: 25500,
        "-": NAN,
        "a lot": REFUSED,
    },
    "mass": {"70 kg": 70, "70,5kg": 70.5, "68": 68, 71.25: 71.25, None: NAN, "154 lb": REFUSED},
    QUIZ: {"7,5": 7.5, "８": 8, "85%": 85, 6: 6, "缺考": NAN, "90 min": REFUSED, "1e40": REFUSED},
    "campus": {"01": 0, "02": 1, 2: 1, "03.": 2, None: NAN, "77": UNSEEN},
    "grade": {"a": 2, "B": 1, " C": 0, "absent": NAN, "N/A": NAN, "Z": UNSEEN},
    # Days since 1970.
    "cast": {"1970-01-11": 10, "31.01.1970": 30, None: NAN, "soon": REFUSED},
}


def file_of(folder, rows, delimiter, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    (path := folder / "table.csv").write_text(text.getvalue())
    return read_file(path, ReadOptions(**options), SETTINGS)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """From a file as a German spreadsheet saves it."""
    rng = np.random.default_rng(0)
    rows = [[*HEADERS, "final"]]
    for row in range(60):
        income, mass, quiz = rng.integers(20, 40), rng.integers(55, 90), rng.integers(1, 9)
        cells = [f"{income}.500", f"{mass} kg", f"{quiz},5", f"0{row % 3 + 1}", "ABC"[row % 5 % 3]]
        cells.append(f"1970-01-{row % 28 + 1:02}")
        rows.append([*cells, f"{income + mass + quiz + rng.integers(9)}.000"])
    table = file_of(tmp_path_factory.mktemp("file"), rows, ";", types={"campus": "category"})
    return fit_predictor(
        table, TrainingSpec(target="final", algorithm="linear", features=[*HEADERS])
    )


@st.composite
def calls(draw):
    headers = [draw(st.sampled_from(each)) for each in HEADERS.values()]
    cells = st.tuples(*(st.sampled_from(list(each)) for each in CELLS.values()))
    return headers, draw(st.lists(cells, min_size=1, max_size=5))


def codes_or_none(read):
    try:
        return read()[0].tolist()
    except InvalidInputError as error:
        assert error.code == "invalid_value"
        return None


@pytest.fixture(scope="module")
def stored(trained):
    return cache(lambda: load(trained))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(calls())
def test_every_way_in_gives_the_codes_that_the_cells_mean(stored, call):
    predictor, (headers, rows) = stored(), call
    named = [dict(zip(headers, row, strict=True)) for row in rows]
    table = read_rows(named, ReadOptions(), SETTINGS)
    by_table, faults = read_codes(table, locate_in_table(table.names, predictor.features).places)

    for index, row in enumerate(named):
        meant = [codes[cell] for codes, cell in zip(CELLS.values(), row.values(), strict=True)]
        meant = None if REFUSED in meant else meant
        tensors = [
            InputTensor(name=n, shape=[1], datatype="BYTES", data=[c]) for n, c in row.items()
        ]
        by_call = codes_or_none(partial(predictor.reader.read, [row]))
        by_tensors = codes_or_none(partial(read_tensors, predictor, tensors, memoryview(b"")))

        np.testing.assert_equal([by_call, by_tensors], [meant, meant])
        # A column that is mostly in another unit is refused as a whole, bare numbers too.
        if index not in faults or not any(c.unit in ("lb", "min") for c in table.columns):
            np.testing.assert_equal(None if index in faults else by_table[index].tolist(), meant)


@pytest.mark.parametrize("delimiter", [";", ",", "\t"])
def test_a_file_that_does_not_show_its_decimal_mark_takes_the_models(trained, tmp_path, delimiter):
    header = ["Income", "Mass", "Quiz 1 (9555)", "campus", "grade", "cast", "final"]
    rows = [
        [f"{20 + n}.000", f"{60 + n} kg", n % 8 + 1, "01", "A", "1970-01-15", f"{90 + n}.500"]
        for n in range(12)
    ]
    table, predictor = file_of(tmp_path, [header, *rows], delimiter), load(trained)
    plain = [
        dict(
            zip(
                HEADERS,
                [20_000 + 1000 * n, 60 + n, n % 8 + 1, "01", "A", "1970-01-15"],
                strict=True,
            )
        )
        for n in range(12)
    ]
    values = np.array([answer["value"] for answer in predictor.predict_rows(plain)])

    scored = score_table(
        predictor, Table.from_parts([p for _, p in table.to_parts()], table.columns)
    )
    evaluation = evaluate(Artifact.from_bytes(trained.artifact), table)

    assert scored.frame["value"].to_list() == pytest.approx(values)
    truth = 90_500 + 1000 * np.arange(12)
    assert evaluation.performance.metrics["mae"] == pytest.approx(np.abs(values - truth).mean())


def test_a_file_that_shows_its_own_decimal_mark_keeps_it(trained, tmp_path):
    rows = [["income", "mass"], ["25,500", "70.5"], ["31,000", "68.25"]]
    table = file_of(tmp_path, rows, ",")

    codes, _ = read_codes(table, locate_in_table(table.names, load(trained).features[:2]).places)

    assert codes.tolist() == [[25500, 70.5], [31000, 68.25]]


def test_datasets_in_different_units_are_not_stacked():
    tables = [read_rows([{"mass": f"70 {unit}"}], ReadOptions(), SETTINGS) for unit in ("kg", "lb")]

    with pytest.raises(InvalidInputError, match="'mass' is in 'kg' or 'lb'"):
        stack(tables)


def test_each_kind_comes_back_from_its_stored_form(trained):
    features = load(trained).features

    assert features == trained.report.features
    assert {type(each) for each in features} == set(KINDS)


@pytest.mark.parametrize(("mark", "other"), [(",", "."), (".", ",")])
def test_three_decimals_among_small_numbers_are_never_thousands(tmp_path, mark, other):
    rows = [
        [f"{2 + n / 20:.2f}".replace(".", mark), f"{1 + n / 16:.2f}".replace(".", mark)]
        for n in range(30)
    ]
    table = file_of(tmp_path, [["gpa", "final"], *rows], ";")
    predictor = load(fit_predictor(table, TrainingSpec(target="final", algorithm="linear")))
    later = file_of(tmp_path, [["gpa", "final"], *[[f"3{other}125", f"2{other}750"]] * 3], ",")
    meant = [3.125] if other == "." else None

    codes, faults = read_codes(later, locate_in_table(later.names, predictor.features).places)

    assert codes_or_none(partial(predictor.reader.read, [{"gpa": f"3{other}125"}])) == meant
    assert (None if faults else codes[0].tolist()) == meant
    np.testing.assert_equal(
        read_actual(later, predictor.target, "final")[0], 2.75 if meant else NAN
    )
    assert predictor.reader.read([{"gpa": f"3{mark}125"}]).tolist() == [[3.125]]


def test_stacked_datasets_keep_the_numbers_that_each_was_read_with(tmp_path):
    guessed = file_of(tmp_path, [["fees", "x"], ["40,500", 1], ["41,000", 2]], ",")
    german = file_of(tmp_path, [["fees", "x"], ["39.500,5", 1], ["38.000", 2]], ";")

    numbers, faults = stack([guessed, german]).numbers("fees")

    assert (numbers.tolist(), faults) == ([40500, 41000, 39500.5, 38000], {})
