"""Which classes can be learned, and which of them is flagged."""

from collections.abc import Mapping, Sequence

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, as_cells
from app.predictors.inputs.target import FAIL
from app.predictors.training.spec import TrainingSpec
from app.tables.cells import read_label
from app.tables.keys import match_key

FAILING = (
    *(FAIL, "failed", "failure"),
    *("不及格", "不合格", "不通过", "不通過", "未通过", "未通過", "失败", "失敗"),
)


MAX_CLASSES = 100


def check_classes(name: str, counts: Mapping[str, int], distinct: int) -> None:
    """Refuse classes, given with their rows, that can't be both learned and scored."""
    if distinct < 2:
        raise InvalidInputError("constant_target.one_class", column=name)
    if distinct > MAX_CLASSES:
        raise InvalidInputError("too_many_classes", column=name, count=distinct, most=MAX_CLASSES)
    if (lone := next((label for label, rows in counts.items() if rows == 1), None)) is not None:
        raise InvalidInputError("class_too_small", cell=Cell(lone), column=name)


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
            raise InvalidInputError(
                "unknown_class.positive", cell=Cell(wanted), classes=as_cells(counts)
            )
        return keys.index(match_key(wanted))
    if len(keys) == 2:
        first, second = counts.values()
        fails = (keys.index(key) for key in map(match_key, (*failing, *FAILING)) if key in keys)
        return next(fails, int(second <= first))
    if spec.threshold is not None:
        raise InvalidInputError("conflicting_options.threshold", count=len(keys))
    return None
