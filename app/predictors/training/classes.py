"""Which classes can be learned, and which of them is flagged."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, as_cells
from app.predictors.training.bad_outcome import find_bad_outcome
from app.predictors.training.spec import TrainingSpec
from app.tables.cells import read_label
from app.tables.keys import match_key

MAX_CLASSES = 100


class Classes(NamedTuple):
    labels: tuple[str, ...]
    positive: int | None
    # Where classes were joined: the index in `labels` of each of the table's own.
    joined: dict[str, int]


def resolve_classes(
    spec: TrainingSpec, name: str, counts: Mapping[str, int], failing: Sequence[str] = ()
) -> Classes:
    """The classes that the column `name` gives, from each of its labels' rows.

    `failing` holds a recipe's own labels for failure.
    """
    check_class_count(name, len(counts))
    wanted, joined = spec.positive_class, {}
    positive: str | None
    if isinstance(wanted, list) and len(counts) == 2 and len(wanted) == 1:
        wanted = wanted[0]
    if isinstance(wanted, list):
        flagged = {_find(each, counts) for each in wanted}
        sides = [sorted(side, key=match_key) for side in (flagged, counts.keys() - flagged)]
        if not sides[1]:
            raise InvalidInputError("conflicting_options.every_class", column=name)
        joined = {label: index for index, side in enumerate(sides) for label in side}
        counts = {" / ".join(side): sum(counts[label] for label in side) for side in sides}
        positive = next(iter(counts))
    elif wanted is not None:
        positive = _find(wanted, counts)
    else:
        positive = find_bad_outcome(name, list(counts), failing)
    if (lone := next((label for label, rows in counts.items() if rows == 1), None)) is not None:
        raise InvalidInputError("class_too_small", cell=Cell(lone), column=name)
    if positive is None and spec.threshold is not None:
        raise InvalidInputError("conflicting_options.threshold", count=len(counts))
    labels = tuple(counts)
    return Classes(labels, None if positive is None else labels.index(positive), joined)


def check_class_count(name: str, count: int) -> None:
    if count < 2:
        raise InvalidInputError("constant_target.one_class", column=name)
    if count > MAX_CLASSES:
        raise InvalidInputError("too_many_classes", column=name, count=count, most=MAX_CLASSES)


def _find(wanted: object, labels: Mapping[str, int]) -> str:
    text = read_label(wanted) or str(wanted)
    for label in labels:
        if match_key(label) == match_key(text):
            return label
    raise InvalidInputError("unknown_class.positive", cell=Cell(text), classes=as_cells(labels))
