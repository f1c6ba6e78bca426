"""Which columns may become features, going by the request and the profiles alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inputs.coding import Coding, Input
from app.predictors.quality.report import Exclusion
from app.predictors.training.cohorts import is_about_birth
from app.predictors.training.spec import TrainingSpec
from app.tables.columns import Column
from app.tables.headers import find_column, match_headers
from app.tables.keys import match_key

_UNUSABLE = ("id", "text", "empty")


@dataclass(frozen=True)
class FeatureSelection:
    names: list[str]
    coded: dict[str, Input]  # those that a recipe defines
    named: set[str]  # The user or a recipe chose them, so none is dropped as a leak.
    included: set[str]  # Those of them that stay even if `for_dataset` speaks against them.
    excluded: list[Exclusion]


def select_features(
    spec: TrainingSpec,
    columns: Mapping[str, Column],
    target: str,
    roles: Mapping[str, Message],
    future: Mapping[str, Column] | None,
    coding: Coding | None,
) -> FeatureSelection:
    """`roles` gives the reason for leaving out each column that has another job."""
    headers = list(columns)
    inputs = coding.inputs if coding else ()

    def resolve(name: str) -> str:
        own = next((header for header in headers if match_key(header) == match_key(name)), None)
        for each in inputs:
            # "speaking (last year)" is a column of its own where the table also has "speaking".
            if each.find([name]) and own in (None, each.find(headers)):
                return each.name
        return find_column(headers, name)

    dropped = set(map(resolve, spec.exclude))
    wanted = list(dict.fromkeys(map(resolve, spec.features or [])))
    included = set(map(resolve, spec.include))
    _check_named([*wanted, *sorted(included)], dropped, target)
    if personal := [n for n in wanted if n in columns and columns[n].role == "demographic"]:
        raise InvalidInputError(
            "unusable_feature.demographic", columns=personal, column=personal[0]
        )
    wanted = wanted or [each.name for each in inputs]
    coded = {each.name: each for each in inputs if each.name in wanted and each.name not in dropped}
    absent = [each for each in coded.values() if not each.locate(headers)]
    if absent:
        raise InvalidInputError(
            "missing_feature.recipe",
            ways=[each.describe() for each in absent],
            columns=[each.name for each in absent],
        )

    consumed = {target} | {header for each in inputs for header in each.locate(headers)}
    others = [name for name in headers if name not in consumed and name not in wanted]
    later = {} if future is None else match_headers(headers, list(future)).found
    stated = spec.known_columns
    known = None if stated is None else match_headers([*coded, *headers], stated).found
    names, excluded = [], []
    for name in wanted + others:
        why = None
        if name in dropped:
            why = Message("requested")
        elif name not in wanted and name not in included:
            why = _left_out(columns[name], roles, named=bool(wanted), is_later=name in later)
        if why is None and known is not None and name not in known and name not in included:
            why = Message("not_known")
        if why is None and future is not None:
            sources = coded[name].locate(list(future)) if name in coded else []
            sources = sources or ([later[name]] if name in later else [])
            why = _unfilled([future[header] for header in sources])
        if why is None:
            names.append(name)
        else:
            excluded.append(Exclusion.of(name, why))
    if not names:
        raise no_features(excluded)

    return FeatureSelection(names, coded, {*wanted, *included}, included, excluded)


def no_features(excluded: Sequence[Exclusion]) -> InvalidInputError:
    reasons = [Message("list.column_reason", column=e.column, reason=e.reason) for e in excluded]
    return InvalidInputError("no_features", reasons=reasons[:8])


def _check_named(named: Sequence[str], dropped: set[str], target: str) -> None:
    if target in named:
        raise InvalidInputError("target_reused.feature", column=target)
    if both := [name for name in named if name in dropped]:
        raise InvalidInputError("conflicting_options.named_twice", columns=both)


def _left_out(
    column: Column, roles: Mapping[str, Message], *, named: bool, is_later: bool
) -> Message | None:
    if column.name in roles:
        return roles[column.name]
    if column.role is not None or column.type in _UNUSABLE:
        return Message(f"{column.role or column.type}.column")
    # Only the rows to be predicted can show that a date will mean the same then.
    if column.type == "date" and (not is_later or is_about_birth(column)):
        return Message("date.column")
    if named:
        return Message("not_named")
    if column.distinct < 2 and (column.type == "number" or not column.missing):
        return Message("constant.column")
    return None


def _unfilled(later: Sequence[Column]) -> Message | None:
    """Why a column is no use for the rows to be predicted, where it is held in `later`."""
    if not later:
        return Message("not_in_for_dataset.absent")
    if not any(column.distinct for column in later):
        return Message("not_in_for_dataset.empty")
    return None
