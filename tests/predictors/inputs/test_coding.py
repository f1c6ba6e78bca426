import pytest

from app.infra.errors import InvalidInputError
from app.predictors.inputs.alignment import locate_in_table
from app.predictors.inputs.coding import Input
from app.predictors.inputs.features import NumberFeature
from app.tables.headers import NamedColumn

SURFACE = NamedColumn(name="specific_surface", headers=("比表面积", "X1"))


@pytest.mark.parametrize(
    "header",
    [
        *("Specific Surface", "specific-surface", "SpecificSurface", "specific surface [m²/kg]"),
        *(
            "比表面积（m2/kg）",
            "比表面积/(m2·kg-1)",
            "比表面积/m2/kg",
            "比 表 面 积 %",
            "X1【面积】",
        ),
    ],
)
def test_spacing_punctuation_and_units_do_not_hide_a_column(header):
    assert SURFACE.find(["other", header]) == header


@pytest.mark.parametrize(
    "header", ["X10", "X1.1", "X1/X2", "specific surface error", "age (X1)", ""]
)
def test_another_header_is_not_taken_for_it(header):
    assert SURFACE.find([header]) is None


def test_the_closest_reading_wins_and_a_tie_is_refused():
    strength = NamedColumn(name="strength_28d", headers=("strength",))
    assert strength.find(["Strength (3 d)", "Strength (28 d)"]) == "Strength (28 d)"
    assert strength.find(["strength (old)", "Strength"]) == "Strength"
    assert strength.find(["strength (MPa)"] * 2) == "strength (MPa)"
    with pytest.raises(InvalidInputError, match=r"old.*new"):
        strength.find(["strength (old)", "strength (new)"])


def test_a_column_that_no_recipe_defines_must_match_closely():
    with pytest.raises(InvalidInputError, match="lacks 'quiz'"):
        locate_in_table(["quiz (retake)"], [NumberFeature.named("quiz")])


@pytest.mark.parametrize("answer", ["CET-6", "cet6", "CET 6", "ＣＥＴ－６"])
def test_an_answer_may_be_spaced_in_any_way(answer):
    assert Input(name="english", answers={"CET-6": 90}).read(answer) == 90
