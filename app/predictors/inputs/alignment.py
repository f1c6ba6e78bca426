"""Whether a new table has what a model needs, going by its headers and profiles alone."""

import json
from collections.abc import Mapping, Sequence

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inputs.coding import NamedColumn, headers_of
from app.predictors.inputs.features import Feature
from app.tables.columns import Column, HeaderMatch, match_headers


def match_features(
    headers: Sequence[str],
    features: Sequence[Feature],
    others: Sequence[NamedColumn],
    mapping: Mapping[str, str] | None,
) -> HeaderMatch:
    """Raises `missing_feature`, suggesting a mapping. `others` are wanted, but may be absent."""
    wanted = [*(feature.source for feature in features), *others]
    parts = [c for f in features if (d := f.source.deduction) for c in d.columns]
    names = list(dict.fromkeys(each.name for each in [*wanted, *parts]))
    match = match_headers(names, headers, mapping)
    renames = {header: name for name, header in match.found.items()}
    renamed = [renames.get(header, header) for header in headers]
    absent = [
        feature
        for feature in features
        if feature.name not in match.found
        and not (feature.coding and headers_of(feature.coding, renamed))
    ]
    if absent:
        lacking = {feature.name for feature in absent}
        guesses = {header: name for header, name in match.suggestions.items() if name in lacking}
        as_json = json.dumps(guesses, ensure_ascii=False)
        raise InvalidInputError(
            "missing_feature.dataset",
            ways=[feature.source.describe() for feature in absent],
            guess=Message("advice.mapping", mapping=as_json) if guesses else None,
            columns=[feature.name for feature in absent],
            suggested_columns=guesses,
        )
    return match


def check_scorable(
    columns: Sequence[Column], features: Sequence[Feature], mapping: Mapping[str, str] | None
) -> None:
    """Raise `missing_feature` or `empty_feature` before a job is queued."""
    found = match_features([column.name for column in columns], features, [], mapping).found
    blank = {column.name for column in columns if not column.distinct}
    # A recipe's input may be given by other columns, or by a word such as "none".
    plain = [f for f in features if not (f.source.answers or f.source.deduction or f.is_tick_box)]
    if empty := [f.name for f in plain if found.get(f.name) in blank and not f.is_mostly_blank]:
        raise empty_features(empty)


def empty_features(names: list[str]) -> InvalidInputError:
    return InvalidInputError("empty_feature", columns=names)
