import numpy as np
import pytest

from app.predictors.artifact import Artifact
from app.predictors.quality.evaluation import evaluate
from tests.predictors.synthetic import students, table_of, train


def cohort(n, seed):
    columns = students(n, seed)
    absences = np.random.default_rng(seed).poisson(18, n)
    return columns | {"absences": absences, "final": columns["final"] - 0.8 * absences}


@pytest.fixture(scope="module")
def artifact():
    return Artifact.from_bytes(train(cohort(2000, 0)).artifact)


def misleading(artifact, columns):
    rows = {name: values for name, values in columns.items() if name != "final"}
    return [each.column for each in evaluate(artifact, table_of(rows)).drift if each.misleads]


@pytest.mark.parametrize("rows", [12, 200])
@pytest.mark.parametrize(
    ("name", "factor"), [("absences", 1 / 6), ("absences", 0), ("midterm", 0.2), ("midterm", 10)]
)
def test_a_column_on_another_footing_misleads(artifact, name, factor, rows):
    columns = cohort(rows, 1)

    assert misleading(artifact, columns | {name: (columns[name] * factor).round()}) == [name]


@pytest.mark.parametrize("unmarked", [(0, 0.45), (100, 1)])
def test_a_mark_that_is_not_yet_given_misleads(artifact, unmarked):
    columns, (value, share) = cohort(100, 1), unmarked
    columns["midterm"][: int(100 * share)] = value

    assert misleading(artifact, columns) == ["midterm"]


@pytest.mark.parametrize("answers", [("no", "yes"), (0, 1)])
def test_work_that_nobody_has_handed_in_yet_misleads(answers):
    columns, done = students(400), np.random.default_rng(1).random(400) < 0.75
    columns |= {"done": np.take(answers, 1 * done), "final": columns["final"] + 9 * done}
    artifact = Artifact.from_bytes(train(columns).artifact)

    assert misleading(artifact, students(60, 1) | {"done": [answers[0]] * 60}) == ["done"]
    assert not misleading(artifact, columns | {"school": ["North"] * 400})


def test_a_column_that_the_model_ignores_does_not(artifact):
    columns = cohort(100, 1)

    assert misleading(artifact, columns | {"shoe": columns["shoe"] - 8}) == []


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("rows", [3, 8, 25, 60])
def test_the_weakest_and_the_strongest_of_a_year_are_scored(artifact, rows, seed):
    columns = cohort(3 * rows, seed)
    order = np.argsort(columns["final"])

    for chosen in (order[:rows], order[-rows:]):
        assert not misleading(artifact, {k: np.asarray(v)[chosen] for k, v in columns.items()})


def test_new_people_with_few_columns_are_not_taken_for_those_trained_on():
    def coarse(seed):
        columns = students(600, seed)
        passed = {"final": columns["final"] > 60}
        return {name: columns[name] for name in ("student_id", "school", "house")} | passed

    old, new = coarse(0), coarse(1)
    mixed = {name: [*old[name][:40], *new[name]] for name in old}

    assert evaluate(Artifact.from_bytes(train(old).artifact), table_of(mixed)).rows_trained_on == 40
