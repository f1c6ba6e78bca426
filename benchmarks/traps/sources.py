"""The honest tables. Every header is meaningless, so only the numbers can show a trap."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from app.infra.settings import Settings
from app.tables.options import ReadOptions
from app.tables.reading import read_rows
from app.tables.table import Table

TARGET = "y"
SETTINGS = Settings()


@dataclass(frozen=True)
class Source:
    frame: pl.DataFrame
    marks: list[str] = field(default_factory=list)  # what a teacher would add up
    counter: str | None = None  # grows through the term
    # The rows of the latest cohort, and each row's standing from the weakest.
    is_later: np.ndarray | None = None
    standing: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Source":
        later, standing = (None if a is None else a[rows] for a in (self.is_later, self.standing))
        return replace(self, frame=self.frame[rows], is_later=later, standing=standing)


def table_of(frame: pl.DataFrame) -> Table:
    return read_rows(frame.fill_nan(None).to_dicts(), ReadOptions(), SETTINGS)


def synthetic(rng: np.random.Generator, rows: int = 900) -> Source:
    """A gradebook of 3 to 10 marks, some with blanks. The last third has slightly harder tests."""
    items, is_later = rng.integers(3, 11), np.arange(rows) >= 2 * rows // 3
    ability = rng.normal(size=rows) - 0.2 * is_later
    noise = rng.uniform(0.45, 1.0, items + 1)
    marks = 65 + 11 * (ability[:, None] + noise * rng.normal(size=(rows, items + 1)))
    marks = np.clip(marks + np.outer(is_later, rng.normal(0, 3, items + 1)), 0, 100).round()
    marks[:, 1:][rng.random((rows, items)) < rng.choice([0, 0, 0.05])] = np.nan
    rate = rng.uniform(6, 25) * np.exp(-0.4 * ability + rng.normal(0, 0.3, rows))
    columns = {f"m{j}": marks[:, j + 1] for j in range(items)}
    columns |= {"k": rng.poisson(rate), "g": rng.choice(list("PQR"), rows), TARGET: marks[:, 0]}
    return Source(
        pl.DataFrame(columns), [f"m{j}" for j in range(items)], "k", is_later, marks[:, 0]
    )


def real(folder: Path) -> dict[str, Source]:
    def read(name: str, separator: str = ",") -> pl.DataFrame:
        return pl.read_csv(folder / name, separator=separator, infer_schema_length=None)

    found = {}
    for subject in ("mat", "por"):
        frame = read(f"student-{subject}.csv", ";").drop("sex")
        is_later = (frame["school"] == "MS").to_numpy()
        found[subject] = _anonymous(frame, "G3", ["G1", "G2"], "absences", is_later)
        found[f"{subject}, no marks"] = _anonymous(frame.drop("G1", "G2"), "G3")
    frame = read("dropout.csv", ";")
    # The economy's figures are those of the year of enrolment.
    is_later = (frame["Unemployment rate"] == 7.6).to_numpy()
    standing = frame["Target"].replace_strict({"Dropout": 0, "Enrolled": 1, "Graduate": 2})
    counter = "Curricular units 2nd sem (approved)"
    found["dropout"] = _anonymous(frame, "Target", [], counter, is_later, standing.to_numpy())
    first = frame.select(c for c in frame.columns if "2nd" not in c)
    found["dropout, one semester"] = replace(
        _anonymous(first, "Target"), standing=standing.to_numpy()
    )
    found["concrete"] = _anonymous(read("concrete.csv"), "strength")
    found["energy"] = _anonymous(read("energy.csv").drop("Y2"), "Y1")
    found["higher-ed"] = _anonymous(read("higher-ed-students.csv")[:, 1:], "GRADE")
    students, marks = read("oulad/students.csv"), read("oulad/marks.csv")
    keys = ["module", "cohort", "student_id"]
    for (module,), own in students.group_by("module", maintain_order=True):
        early = marks.filter(pl.col("day") <= 70).group_by(keys)
        summary = early.agg(mean=pl.col("score").mean(), late=pl.col("days_late").mean())
        own = own.join(summary, on=keys, how="left", maintain_order="left")
        is_later, completed = (own["cohort"] == "2014J").to_numpy(), own["outcome"] == "completed"
        own = own.drop(*keys, "left_day", "gender", "disability")
        found[f"OULAD {module}"] = _anonymous(
            own, "outcome", [], None, is_later, completed.to_numpy()
        )
    return found


def _anonymous(
    frame: pl.DataFrame,
    target: str,
    marks: list[str] | None = None,
    counter: str | None = None,
    is_later: np.ndarray | None = None,
    standing: np.ndarray | None = None,
) -> Source:
    names = {name: TARGET if name == target else f"v{j}" for j, name in enumerate(frame.columns)}
    if standing is None and frame[target].dtype.is_numeric():
        standing = frame[target].to_numpy()
    marks = [names[name] for name in marks or []]
    return Source(frame.rename(names), marks, names.get(counter or ""), is_later, standing)
