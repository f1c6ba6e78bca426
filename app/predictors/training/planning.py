"""Everything about a training that column profiles settle, so that a bad one is refused at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.engine.ensemble import AUTO, params_model
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Params
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inputs.coding import Coding
from app.predictors.inputs.target import FAIL, PASS, Task
from app.predictors.training.classes import check_class_count, resolve_classes
from app.predictors.training.cohorts import is_cohort
from app.predictors.training.feature_selection import FeatureSelection, select_features
from app.predictors.training.spec import MAX_SUBGROUPS, TrainingSpec
from app.predictors.training.traits import is_protected
from app.tables.cells import LARGEST_NUMBER, CellError, read_number
from app.tables.columns import Column
from app.tables.headers import find_column
from app.tables.keys import match_key

MIN_ROWS = 10


@dataclass(frozen=True)
class Plan:
    """A request with its names resolved to the table's own headers."""

    spec: TrainingSpec
    coding: Coding | None
    task: Task
    params: Params
    target: Column
    id_column: str | None
    subgroups: list[str]
    time_column: str | None  # the one that the request names
    cohorts: list[str]  # those that look like one
    together: list[str]  # columns whose repeated values never straddle a fold
    selection: FeatureSelection
    notices: list[Message]


def check_training(
    spec: TrainingSpec,
    columns: list[Column],
    row_count: int,
    future_columns: list[Column] | None = None,
    coding: Coding | None = None,
) -> Plan:
    """The plan. Raises InvalidInputError for whatever can be known without reading a row."""
    params = _params(spec)
    by_name = {column.name: column for column in columns}
    target = by_name[_target_header(spec.target, list(by_name), coding)]
    task = _task(spec, target)
    labelled = row_count - target.missing
    check_enough_rows(spec, target.name, labelled)
    _check_target(spec, task, target, coding)

    def find(name: str | None) -> str | None:
        if name is not None and (name := find_column(by_name, name)) == target.name:
            raise InvalidInputError("target_reused.role", column=name)
        return name

    id_column, keep_together = find(spec.id_column), find(spec.validation.keep_together)
    time_column = find(spec.validation.by_cohort or spec.time_column)
    if spec.time_column and spec.validation.is_chosen:
        raise InvalidInputError("conflicting_options.time_column")
    others = [column for column in columns if column is not target]
    traits = [column.name for column in others if is_protected(column)]
    future = None if future_columns is None else {c.name: c for c in future_columns}
    cohorts = [c.name for c in others if is_cohort(c) and not _comes_again(c, future or {})]
    subgroups = list(filter(None, map(find, spec.subgroups)))
    varied = [name for name in traits if by_name[name].distinct > 1]
    roles = dict.fromkeys(subgroups, Message("other_role.subgroup"))
    roles |= dict.fromkeys(traits, Message("sensitive"))
    for name, role in (
        *((name, Message("other_role.cohort")) for name in cohorts if not by_name[name].role),
        (time_column, Message("other_role.cohort")),
        (keep_together, Message("other_role.group")),
        (id_column, Message("other_role.id")),
    ):
        if name is not None:
            roles[name] = role

    together = list(dict.fromkeys(filter(None, (id_column, keep_together))))
    notices = []
    if not together and (repeated := _repeated_id(columns, row_count, target.name)):
        together = [repeated]
        notices.append(Message("ids_kept_together", column=repeated))
    selection = select_features(spec, by_name, target.name, roles, future, coding)
    return Plan(
        spec,
        coding,
        task,
        params,
        target,
        id_column,
        list(dict.fromkeys(subgroups + varied))[:MAX_SUBGROUPS],
        time_column,
        cohorts,
        together,
        selection,
        notices,
    )


def check_enough_rows(spec: TrainingSpec, target: str, rows: int) -> None:
    """`rows` counts those that have a target."""
    held_out = spec.validation.last_rows or 0
    if rows < MIN_ROWS:
        raise InvalidInputError("too_few_rows.target", least=MIN_ROWS, column=target, rows=rows)
    if rows - held_out < MIN_ROWS // 2:
        raise InvalidInputError(
            "too_few_rows.held_out", held_out=held_out, rows=rows, most=rows - MIN_ROWS // 2
        )


def _params(spec: TrainingSpec) -> Params:
    if spec.algorithm != AUTO and spec.algorithm not in ESTIMATORS:
        raise InvalidInputError(
            "unknown_algorithm", algorithm=spec.algorithm, known=[AUTO, *ESTIMATORS]
        )
    return params_model(spec.algorithm).parse(spec.params, spec.algorithm)


def _target_header(wanted: str, names: Sequence[str], coding: Coding | None) -> str:
    known = coding.target if coding else None
    if known and known.find([wanted]) and match_key(wanted) not in map(match_key, names):
        return known.find(names) or find_column(names, wanted)
    return find_column(names, wanted)


def _task(spec: TrainingSpec, target: Column) -> Task:
    if spec.pass_mark is not None:
        if spec.task == "regression":
            raise InvalidInputError("conflicting_options.pass_mark")
        return "classification"
    if spec.task is not None:
        return spec.task
    return "regression" if target.type == "number" and target.distinct != 2 else "classification"


def _check_target(spec: TrainingSpec, task: Task, target: Column, coding: Coding | None) -> None:
    name = target.name
    if target.type == "date" or (target.type in ("id", "text") and spec.task is None):
        raise InvalidInputError("unusable_target", column=name, type=target.type)
    if target.distinct < 2:
        raise InvalidInputError("constant_target.one_value", column=name)
    counts = {level.value: level.count for level in target.levels or []}
    if task == "regression" or spec.pass_mark is not None:
        _check_numeric_target(spec, target, counts)
    elif counts:
        check_class_count(name, target.distinct)
        resolve_classes(spec, name, counts, coding.failing_classes if coding else ())
    if task == "regression" and (spec.positive_class is not None or spec.threshold is not None):
        raise InvalidInputError("conflicting_options.classes", column=name)


def _check_numeric_target(spec: TrainingSpec, target: Column, levels: Mapping[str, int]) -> None:
    name = target.name
    for level in levels:
        try:
            read_number(level)
        except CellError as error:
            raise InvalidInputError(
                "target_not_numeric.level", column=name, fault=error.message
            ) from None
    if target.min is not None and target.max is not None:
        check_scores(spec, name, target.min, target.max)
    if spec.pass_mark is not None:
        resolve_classes(spec, name, {FAIL: 2, PASS: 2})


def check_scores(spec: TrainingSpec, name: str, low: float, high: float) -> None:
    """Refuse a numeric target, running from `low` to `high`, that the request does not fit."""
    span = {"column": name, "low": low, "high": high}

    if high - low < 1 / LARGEST_NUMBER:
        raise InvalidInputError("constant_target.span", **span)
    if (scale := spec.target_range) and not scale[0] <= low <= high <= scale[1]:
        raise InvalidInputError("target_out_of_range", least=scale[0], most=scale[1], **span)
    if spec.pass_mark is not None and not low < spec.pass_mark <= high:
        id = "constant_target.all_pass" if spec.pass_mark <= low else "constant_target.all_fail"
        raise InvalidInputError(id, pass_mark=spec.pass_mark, **span)


def _comes_again(column: Column, future: Mapping[str, Column]) -> bool:
    """Whether the rows to be predicted spread over the same numbers, as no new cohort does."""
    later = future.get(column.name)
    if later is None or later.mean is None or column.mean is None:
        return False
    return later.distinct > 2 and abs(later.mean - column.mean) < (column.sd or 0) / 2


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
