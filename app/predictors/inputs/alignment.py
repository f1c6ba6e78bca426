"""Finds a model's features among the headers of a table or a row, and reads them there."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.predictors.inputs.coding import read_yes_no
from app.predictors.inputs.features import Feature
from app.tables.cells import CellError
from app.tables.columns import Column
from app.tables.headers import HeaderMatch, NamedColumn, match_headers


class Place(NamedTuple):
    """The headers that a feature is read from."""

    feature: Feature
    own: str | None
    parts: Sequence[str] = ()  # those of a recipe's deduction, if all of them are there

    def read(self, cells: Mapping[str, object]) -> float:
        """The feature's code for one row, whether that came in a call, a tensor or a table."""
        header = self.own
        try:
            code = math.nan if header is None else self.feature.read(cells[header])
            if self.parts and math.isnan(code) and (deduction := self.feature.source.deduction):
                yeses = 0.0
                for header in self.parts:
                    yeses += read_yes_no(cells[header])
                code = deduction.score(yeses)
        except CellError as error:
            raise CellError("invalid_value.column", column=header, fault=error.message) from None
        return code


class FeatureLayout(NamedTuple):
    places: list[Place]
    match: HeaderMatch

    @property
    def absent(self) -> list[Feature]:
        return [place.feature for place in self.places if place.own is None and not place.parts]


def locate_features(
    headers: Collection[str],
    features: Sequence[Feature],
    others: Sequence[str | NamedColumn] = (),
    mapping: Mapping[str, str] | None = None,
) -> FeatureLayout:
    """`others` are wanted too, but may be absent."""
    deductions = [f.coding.deduction if f.coding else None for f in features]
    parts = [part for each in deductions if each for part in each.columns]
    match = match_headers(
        [*(f.coding or f.name for f in features), *parts, *others], headers, mapping
    )
    places = []
    for feature, deduction in zip(features, deductions, strict=True):
        found = [match.found.get(part.name, "") for part in deduction.columns] if deduction else []
        places.append(Place(feature, match.found.get(feature.name), found if all(found) else []))
    return FeatureLayout(places, match)


def locate_in_table(
    headers: Collection[str],
    features: Sequence[Feature],
    others: Sequence[str | NamedColumn] = (),
    mapping: Mapping[str, str] | None = None,
) -> FeatureLayout:
    """Raises `missing_feature`, suggesting a mapping."""
    layout = locate_features(headers, features, others, mapping)
    if layout.absent:
        lacking = [feature.name for feature in layout.absent]
        guesses = replace(layout.match, missing=lacking).suggestions
        as_json = json.dumps(guesses, ensure_ascii=False)
        raise InvalidInputError(
            "missing_feature.dataset",
            ways=[feature.source.describe() for feature in layout.absent],
            guess=Message("advice.mapping", mapping=as_json) if guesses else None,
            columns=lacking,
            suggested_columns=guesses,
        )
    return layout


def check_scorable(
    columns: Sequence[Column], features: Sequence[Feature], mapping: Mapping[str, str] | None
) -> None:
    """Raise `missing_feature` or `empty_feature` before a job is queued."""
    found = locate_in_table([column.name for column in columns], features, (), mapping).match.found
    blank = {column.name for column in columns if not column.distinct}
    # A recipe's input may be given by other columns, or by a word such as "none".
    plain = [f for f in features if not (f.source.answers or f.source.deduction or f.reads_blank)]
    if empty := [f.name for f in plain if found.get(f.name) in blank and not f.is_mostly_blank]:
        raise InvalidInputError("empty_feature", columns=empty)
