"""Which models compete in `auto`, for a table's size and the effort asked for."""

from dataclasses import dataclass
from typing import Literal

from app.engine.catalog import ESTIMATORS
from app.engine.estimator import Params

Effort = Literal["fast", "normal", "thorough"]


@dataclass(frozen=True)
class Candidate:
    algorithm: str
    params: Params


def lineup(rows: int, columns: int, outputs: int, effort: Effort) -> list[Candidate]:
    names = ["linear"] if rows > 5000 else ["linear", "grnn"]
    return [Candidate(name, ESTIMATORS[name].params()) for name in names]
