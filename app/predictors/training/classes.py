"""Which classes can be learned, and which of them is flagged."""

from collections.abc import Mapping, Sequence

from app.infra.errors import InvalidInputError
from app.predictors.inputs.target import FAIL
from app.predictors.training.spec import TrainingSpec
from app.tables.cells import read_label
from app.tables.columns import match_key
from app.tables.wording import listed, quoted

FAILING = (
    *(FAIL, "failed", "failure"),
    *("不及格", "不合格", "不通过", "不通過", "未通过", "未通過", "失败", "失敗"),
)


MAX_CLASSES = 100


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
    keys = [match_key(label) for label in counts]
    if spec.positive_class is not None:
        wanted = read_label(spec.positive_class) or str(spec.positive_class)
        if match_key(wanted) not in keys:
            detail = f"`positive_class` {quoted(wanted)} is not a class: {listed(list(counts))}."
            raise InvalidInputError("unknown_class", detail)
        return keys.index(match_key(wanted))
    if len(keys) == 2:
        first, second = counts.values()
        fails = (keys.index(key) for key in map(match_key, (*failing, *FAILING)) if key in keys)
        return next(fails, int(second <= first))
    if spec.threshold is not None:
        detail = f"With {len(keys)} classes, `threshold` needs a `positive_class` to apply to."
        raise InvalidInputError("conflicting_options", detail)
    return None
