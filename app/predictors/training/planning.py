"""Everything about a training that column profiles settle, so that a bad one is refused at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from app.engine.ensemble import AUTO, params_model
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Params
from app.infra.errors import InvalidInputError
from app.infra.notices import Notice
from app.predictors.inputs.coding import Coding
from app.predictors.inputs.features import LARGEST_NUMBER
from app.predictors.inputs.target import FAIL, PASS, Task
from app.predictors.training.classes import check_classes, resolve_positive
from app.predictors.training.feature_selection import FeatureSelection, select_features
from app.predictors.training.spec import TrainingSpec
from app.tables.cells import CellError, read_number
from app.tables.columns import Column, find_column, match_key

MIN_ROWS = 10


@dataclass(frozen=True)
class Plan:
    """A request with its names resolved to the table's own headers."""

    task: Task
    params: Params
    target: Column
    id_column: str | None
    subgroups: list[str]
    cohort: str | None
    together: list[str]  # columns whose repeated values never straddle a fold
    selection: FeatureSelection
    notices: list[Notice]


def check_training(
    spec: TrainingSpec,
    columns: list[Column],
    row_count: int,
    future_columns: list[Column] | None = None,
    coding: Coding | None = None,
) -> None:
    """Raise InvalidInputError for whatever can be known without reading a row."""
    plan_training(spec, columns, row_count, future_columns, coding)


def plan_training(
    spec: TrainingSpec,
    columns: list[Column],
    row_count: int,
    future_columns: list[Column] | None,
    coding: Coding | None,
) -> Plan:
    params = _params(spec)
    by_name = {column.name: column for column in columns}
    target = by_name[_target_header(spec.target, list(by_name), coding)]
    task = _task(spec, target)
    labelled = row_count - target.missing
    check_enough_rows(spec, target.name, labelled)
    _check_target(spec, task, target)

    def find(name: str | None) -> str | None:
        if name is not None and (name := find_column(by_name, name)) == target.name:
            raise InvalidInputError(
                "target_reused",
                f"{name!r} is the target, so it can't also identify, group or order the rows.",
                column=name,
            )
        return name

    id_column, cohort = find(spec.id_column), find(spec.validation.by_cohort)
    keep_together = find(spec.validation.keep_together)
    subgroups = list(dict.fromkeys(filter(None, map(find, spec.subgroups))))
    roles = dict.fromkeys(subgroups, "It is a subgroup column.")
    for name, role in (
        (cohort, "It names the cohort, and a later cohort is always a new one."),
        (keep_together, "It groups the rows for validation."),
        (id_column, "It is the id column."),
    ):
        if name is not None:
            roles[name] = role

    together = list(dict.fromkeys(filter(None, (id_column, keep_together))))
    notices = []
    if not together and (repeated := _repeated_id(columns, row_count, target.name)):
        together = [repeated]
        message = (
            f"{repeated!r} repeats, so the rows of one id were kept in one fold. "
            "Set `id_column` or `validation.keep_together` to group by another column."
        )
        notices.append(Notice(code="ids_kept_together", message=message))
    future = None if future_columns is None else {c.name: c for c in future_columns}
    selection = select_features(spec, by_name, target.name, roles, future, coding)
    return Plan(task, params, target, id_column, subgroups, cohort, together, selection, notices)


def check_enough_rows(spec: TrainingSpec, target: str, rows: int) -> None:
    """`rows` counts those that have a target."""
    held_out = spec.validation.last_rows or 0
    if rows < MIN_ROWS:
        raise InvalidInputError(
            "too_few_rows",
            f"Training needs {MIN_ROWS} rows with a usable value in {target!r}, and the dataset "
            f"has {rows}.",
            column=target,
        )
    if rows - held_out < MIN_ROWS // 2:
        raise InvalidInputError(
            "too_few_rows",
            f"Holding out the last {held_out} of {rows} rows leaves too few to learn from. "
            f"Set `validation.last_rows` to {rows - MIN_ROWS // 2} or less.",
        )


def _params(spec: TrainingSpec) -> Params:
    if spec.algorithm != AUTO and spec.algorithm not in ESTIMATORS:
        raise InvalidInputError(
            "unknown_algorithm",
            f"There is no algorithm {spec.algorithm!r} for regression or classification. "
            f"Choose from {', '.join([AUTO, *ESTIMATORS])}.",
        )
    model = params_model(spec.algorithm)
    try:
        return model.model_validate(spec.params)
    except ValidationError as error:
        problems = "; ".join(
            ".".join(["params", *map(str, each["loc"][:1])]) + f": {each['msg']}"
            for each in error.errors()[:5]
        )
        takes = ", ".join(model.model_fields) or "none; name an `algorithm` to set its own"
        raise InvalidInputError(
            "invalid_params", f"{problems}. The params of `{spec.algorithm}` are: {takes}."
        ) from None


def _target_header(wanted: str, names: Sequence[str], coding: Coding | None) -> str:
    known = coding.target if coding else None
    if known and known.find([wanted]) and match_key(wanted) not in map(match_key, names):
        return known.find(names) or find_column(names, wanted)
    return find_column(names, wanted)


def _task(spec: TrainingSpec, target: Column) -> Task:
    if spec.pass_mark is not None:
        if spec.task == "regression":
            raise InvalidInputError(
                "conflicting_options", "`pass_mark` makes classes. Drop it, or `task: regression`."
            )
        return "classification"
    if spec.task is not None:
        return spec.task
    return "regression" if target.type == "number" and target.distinct != 2 else "classification"


def _check_target(spec: TrainingSpec, task: Task, target: Column) -> None:
    name = target.name
    if target.type == "date" or (target.type in ("id", "text") and spec.task is None):
        raise InvalidInputError(
            "unusable_target",
            f"The target {name!r} is a column of type {target.type}. Choose a number or category "
            "column, or set its type with `types` at upload.",
            column=name,
        )
    if target.distinct < 2:
        raise InvalidInputError(
            "constant_target",
            f"The target {name!r} is constant: it has the same value in every row.",
            column=name,
        )
    counts = {level.value: level.count for level in target.levels or []}
    if task == "regression" or spec.pass_mark is not None:
        _check_numeric_target(spec, target, counts)
    elif counts:
        check_classes(name, counts, target.distinct)
        resolve_positive(spec, counts)
    if task == "regression" and (spec.positive_class is not None or spec.threshold is not None):
        raise InvalidInputError(
            "conflicting_options",
            f"`positive_class` and `threshold` are for classes, and {name!r} is a number. "
            "Add a `pass_mark`, or set `task` to classification.",
        )


def _check_numeric_target(spec: TrainingSpec, target: Column, levels: Mapping[str, int]) -> None:
    name = target.name
    for level in levels:
        try:
            read_number(level)
        except CellError as error:
            raise InvalidInputError(
                "target_not_numeric",
                f"Regression and `pass_mark` need numbers in {name!r}, and {error}.",
                column=name,
            ) from None
    if target.min is not None and target.max is not None:
        check_scores(spec, name, target.min, target.max)
    if spec.pass_mark is not None:
        resolve_positive(spec, {FAIL: 1, PASS: 1})


def check_scores(spec: TrainingSpec, name: str, low: float, high: float) -> None:
    """Refuse a numeric target, running from `low` to `high`, that the request does not fit."""
    span = f"{name!r} runs from {low:g} to {high:g}"
    if max(-low, high) > LARGEST_NUMBER:
        detail = f"{span}, past the limit of {LARGEST_NUMBER:g}. Correct or rescale it."
        raise InvalidInputError("number_too_large", detail, column=name)
    if high - low < 1 / LARGEST_NUMBER:
        raise InvalidInputError("constant_target", f"The target is constant: {span}.", column=name)
    if (scale := spec.target_range) and not scale[0] <= low <= high <= scale[1]:
        detail = (
            f"{span}, which is not within `target_range` [{scale[0]:g}, {scale[1]:g}]. "
            "Give the lowest and then the highest possible score."
        )
        raise InvalidInputError("target_out_of_range", detail, column=name)
    if spec.pass_mark is not None and not low < spec.pass_mark <= high:
        outcome = "passes" if spec.pass_mark <= low else "fails"
        detail = f"{span}, so with `pass_mark` {spec.pass_mark:g} every row {outcome}."
        raise InvalidInputError("constant_target", detail, column=name)


def _repeated_id(columns: Sequence[Column], row_count: int, target: str) -> str | None:
    """The finest id column in which values repeat, if it leaves enough ids to make folds of."""
    repeated = [
        column
        for column in columns
        if column.type == "id"
        and column.name != target
        and MIN_ROWS <= column.distinct < row_count - column.missing
    ]
    return max(repeated, key=lambda column: column.distinct).name if repeated else None
