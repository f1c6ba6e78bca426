"""Which columns may become features, going by the request and the profiles alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.infra.errors import InvalidInputError
from app.predictors.inputs.coding import Coding, Input, headers_of
from app.predictors.inputs.features import LARGEST_NUMBER
from app.predictors.quality.report import Exclusion
from app.predictors.training.spec import TrainingSpec
from app.tables.columns import Column, find_column, match_headers, match_key
from app.tables.wording import listed

_UNUSABLE = {
    "id": "It identifies or numbers the rows.",
    "text": "It holds names or free text.",
    "date": "It holds dates.",
    "empty": "It is empty.",
}
_SET_ASIDE = {
    "context": "It says whose row this is and when, not how they did.",
    "demographic": "Demographics are for the subgroup report only.",
}


@dataclass(frozen=True)
class FeatureSelection:
    names: list[str]
    coded: dict[str, Input]  # those that a recipe defines
    named: bool  # The user or a recipe chose them, so none is dropped as a leak.
    excluded: list[Exclusion]


def select_features(
    spec: TrainingSpec,
    columns: Mapping[str, Column],
    target: str,
    roles: Mapping[str, str],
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
    _check_named(wanted, dropped, columns, target)
    wanted = wanted or [each.name for each in inputs]
    coded = {each.name: each for each in inputs if each.name in wanted and each.name not in dropped}
    absent = [each for each in coded.values() if not headers_of(each, headers)]
    if absent:
        raise InvalidInputError(
            "missing_feature",
            "The recipe needs a column called " + "; and ".join(e.describe() for e in absent) + ". "
            "Map the dataset's headers with `columns`, or leave the input out with `exclude`.",
            columns=[each.name for each in absent],
        )

    consumed = {target} | {header for each in inputs for header in headers_of(each, headers)}
    others = [name for name in headers if name not in consumed and name not in wanted]
    later = {} if future is None else match_headers(headers, list(future)).found
    names, excluded = [], []
    for name in wanted + others:
        why: tuple[str, str] | None = None
        if name in dropped:
            why = "requested", "It is named in `exclude`."
        elif name not in wanted:
            why = _left_out(columns[name], roles, named=bool(wanted))
        if why is None and future is not None:
            sources = headers_of(coded[name], list(future)) if name in coded else []
            sources = sources or ([later[name]] if name in later else [])
            why = _unfilled([future[header] for header in sources])
        if why is None:
            names.append(name)
        else:
            excluded.append(Exclusion(column=name, code=why[0], reason=why[1]))
    if not names:
        raise no_features(excluded)
    for name in names:
        _check_size(columns.get(name))
    return FeatureSelection(names, coded, bool(wanted), excluded)


def no_features(excluded: Sequence[Exclusion]) -> InvalidInputError:
    reasons = " ".join(f"{each.column!r}: {each.reason}" for each in excluded[:8])
    return InvalidInputError(
        "no_features",
        f"No column is left to predict from. {reasons} "
        "Add columns, or name in `features` any that should be used.",
    )


def _check_named(
    wanted: Sequence[str], dropped: set[str], columns: Mapping[str, Column], target: str
) -> None:
    if target in wanted:
        detail = f"{target!r} is the target. Take it out of `features`."
        raise InvalidInputError("target_reused", detail, column=target)
    if both := [name for name in wanted if name in dropped]:
        detail = f"`features` and `exclude` both name {listed(both)}. Keep each in one of them."
        raise InvalidInputError("conflicting_options", detail)
    if personal := [n for n in wanted if n in columns and columns[n].role == "demographic"]:
        detail = f"Demographics can't be features: {listed(personal)}. Name them in `subgroups`."
        raise InvalidInputError("unusable_feature", detail, column=personal[0])
    if dates := [name for name in wanted if name in columns and columns[name].type == "date"]:
        detail = (
            f"A date can't be a feature: {listed(dates)}. "
            "Give it as a number, such as an age or the days since term began."
        )
        raise InvalidInputError("unusable_feature", detail, column=dates[0])


def _left_out(column: Column, roles: Mapping[str, str], *, named: bool) -> tuple[str, str] | None:
    if column.name in roles:
        return "other_role", roles[column.name]
    if column.role is not None:
        return column.role, _SET_ASIDE[column.role]
    if column.type in _UNUSABLE:
        return column.type, _UNUSABLE[column.type]
    if named:
        return "not_named", "It is not among the features asked for."
    if column.distinct < 2 and (column.type == "number" or not column.missing):
        return "constant", "It has only one value."
    return None


def _unfilled(later: Sequence[Column]) -> tuple[str, str] | None:
    """Why a column is no use for the rows to be predicted, where it is held in `later`."""
    if not later:
        return "not_in_for_dataset", "`for_dataset` does not have it."
    if not any(column.distinct for column in later):
        return "not_in_for_dataset", "It is empty in `for_dataset`."
    return None


def _check_size(column: Column | None) -> None:
    if column is not None and max(-(column.min or 0), column.max or 0) > LARGEST_NUMBER:
        raise InvalidInputError(
            "number_too_large",
            f"{column.name!r} runs from {column.min:g} to {column.max:g}, past the limit of "
            f"{LARGEST_NUMBER:g}. Correct or rescale it, or name it in `exclude`.",
            column=column.name,
        )
