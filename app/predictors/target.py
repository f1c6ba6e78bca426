"""What a model predicts, and the rules that turn its raw output into an answer."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.engine.estimator import FloatArray, IntArray
from app.errors import InvalidInputError
from app.predictors.spec import TrainingSpec
from app.tables.cells import read_label
from app.tables.columns import fold
from app.tables.wording import listed, quoted

FAIL, PASS = "fail", "pass"
FAILING = (
    *(FAIL, "failed", "failure"),
    *("不及格", "不合格", "不通过", "不通過", "未通过", "未通過", "失败", "失敗"),
)
MAX_CLASSES = 100


class Target(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    headers: tuple[str, ...] = ()  # others that a recipe accepts
    classes: tuple[str, ...] = ()  # none for regression
    pass_mark: float | None = None
    range: tuple[float, float] | None = None
    positive: int | None = None  # an index into `classes`
    threshold: float | None = None

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def clip(self, outputs: FloatArray) -> FloatArray:
        """Keep values on their scale."""
        if self.range is None or self.classes:
            return outputs
        return np.minimum(np.maximum(outputs, self.range[0]), self.range[1])

    def decide(self, probabilities: FloatArray) -> IntArray:
        """The positive class from its threshold up; otherwise the likeliest of the rest."""
        if self.threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        votes = probabilities.copy()
        votes[:, self.positive] = np.where(votes[:, self.positive] >= self.threshold, 2, -1)
        return np.asarray(votes.argmax(axis=1))

    def matrix(self, actual: FloatArray) -> FloatArray:
        """The engine's y (n, k) for values or class indices (n,)."""
        if not self.classes:
            return actual[:, None]
        return np.asarray(actual[:, None] == np.arange(len(self.classes)), dtype=np.float64)


def check_classes(name: str, counts: Mapping[str, int], distinct: int) -> None:
    """Refuse classes, given with their rows, that can't be both learned and scored."""
    if distinct < 2:
        detail = f"The target {name!r} is constant: every usable row is in one class."
        raise InvalidInputError("constant_target", detail, column=name)
    if distinct > MAX_CLASSES:
        detail = (
            f"The target {name!r} has {distinct} classes and the limit is {MAX_CLASSES}. "
            "Merge classes, or set `task` to regression if they are numbers."
        )
        raise InvalidInputError("too_many_classes", detail, column=name)
    if (lone := next((label for label, rows in counts.items() if rows == 1), None)) is not None:
        detail = (
            f"The class {quoted(lone)} of {name!r} has only one row, which can't be both learned "
            "from and scored. Add rows, merge it with another class, or remove the row."
        )
        raise InvalidInputError("class_too_small", detail, column=name)


def resolve_positive(
    spec: TrainingSpec, counts: Mapping[str, int], failing: Sequence[str] = ()
) -> int | None:
    """The index in `counts` of the class to flag: the named one or, of two, the failing or rarer.

    `failing` holds a recipe's own labels for failure.
    """
    keys = [fold(label) for label in counts]
    if spec.positive_class is not None:
        wanted = read_label(spec.positive_class) or str(spec.positive_class)
        if fold(wanted) not in keys:
            detail = f"`positive_class` {quoted(wanted)} is not a class: {listed(list(counts))}."
            raise InvalidInputError("unknown_class", detail)
        return keys.index(fold(wanted))
    if len(keys) == 2:
        first, second = counts.values()
        fails = (keys.index(key) for key in map(fold, (*failing, *FAILING)) if key in keys)
        return next(fails, int(second <= first))
    if spec.threshold is not None:
        detail = f"With {len(keys)} classes, `threshold` needs a `positive_class` to apply to."
        raise InvalidInputError("conflicting_options", detail)
    return None
