"""What is known about a column, and how columns are found by name."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message

ColumnType = Literal["number", "category", "date", "id", "text", "empty"]
ColumnRole = Literal["context", "demographic"]

MAX_LEVELS = 100

# What a gradebook adds to an item's title and changes every term: Canvas's "(9001)",
# Blackboard's "|70003" and PowerSchool's "[1]".
_TERM_TAG = re.compile(r"\s*\(\d{3,}\)$|\s*\|\d+$|^\[\d+\]")
_PUNCTUATION = re.compile(r"[\s_.:]+|(?<=\w)-(?=\w)")
# What autocorrect makes of apostrophes, quotation marks and hyphens.
_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----")


class Level(BaseModel):
    """One value of a category column."""

    model_config = ConfigDict(frozen=True)

    value: str
    count: int


class Column(BaseModel):
    """A column's type and profile. Id and text columns list no values."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    missing: int = Field(description="Cells without a value.")
    distinct: int = Field(description="Different values, not counting missing ones.")
    mean: float | None = None
    sd: float | None = Field(None, description="Sample standard deviation.")
    min: float | None = None
    max: float | None = None
    levels: list[Level] | None = Field(
        None,
        description=f"A category's {MAX_LEVELS} most common values, or its grades from the lowest.",
    )
    ordered: bool = Field(False, description="Whether the levels are grades on a known scale.")
    role: ColumnRole | None = Field(
        None,
        description="Set for a OneRoster dataset. A `context` column is a feature only if it is "
        "named in `features`, and a `demographic` one never is.",
    )


@dataclass(frozen=True)
class HeaderMatch:
    """How a table's headers answer to the columns that a model wants."""

    found: dict[str, str]  # wanted name -> header
    missing: list[str]
    suggestions: dict[str, str]  # header -> wanted name, ready to be sent as `columns`
    notices: list[Message]


def match_key(text: str) -> str:
    """The key under which names and levels match, whatever their case, spacing and typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def find_column(names: Iterable[str], wanted: str) -> str:
    """The name that `wanted` refers to. Raises `unknown_column`, suggesting the closest."""
    names = list(names)
    if wanted in names:
        return wanted
    by_key = {match_key(name): name for name in names}
    if match_key(wanted) in by_key:
        return by_key[match_key(wanted)]
    if closest := _closest(wanted, names):
        raise InvalidInputError("unknown_column.misspelt", column=wanted, closest=closest)
    raise InvalidInputError("unknown_column", column=wanted, known=names)


def renamed_columns(columns: Iterable[Column], changes: Mapping[str, str]) -> dict[str, Column]:
    """The renamed columns, by their old names. A column that already has a new name gives way."""
    taken = {match_key(new) for new in changes.values()}
    return {
        column.name: column.model_copy(update={"name": changes.get(column.name, column.name)})
        for column in columns
        if column.name in changes or match_key(column.name) not in taken
    }


def match_headers(
    wanted: Sequence[str], headers: Sequence[str], mapping: Mapping[str, str] | None = None
) -> HeaderMatch:
    """Find each wanted column among `headers`; `mapping` (header -> wanted name) comes first.

    Headers that differ only by a per-term tag or by punctuation match with a notice, provided
    that the pairing is the only one possible. Anything less certain is only suggested.
    """
    found = _mapped(wanted, headers, mapping or {})
    mapped_away = {find_column(headers, header) for header in mapping or {}}

    def unmatched() -> tuple[list[str], list[str]]:
        taken = mapped_away | set(found.values())
        return [n for n in wanted if n not in found], [h for h in headers if h not in taken]

    found |= _sole_pairs(*unmatched(), key=match_key)
    loose = _sole_pairs(*unmatched(), key=loose_key)
    found |= loose
    missing, spare = unmatched()
    suggestions = {}
    for name in missing[:MAX_LEVELS]:
        if closest := _closest(name, spare):
            suggestions[closest] = name
            spare.remove(closest)
    pairs = [Message("header.read_as", header=header, name=name) for name, header in loose.items()]
    notices = [Message("headers_matched", pairs=pairs)] if loose else []
    in_order = {name: found[name] for name in wanted if name in found}
    return HeaderMatch(in_order, missing, suggestions, notices)


def _mapped(
    wanted: Sequence[str], headers: Sequence[str], mapping: Mapping[str, str]
) -> dict[str, str]:
    by_key = {match_key(name): name for name in wanted}
    found: dict[str, str] = {}
    for header, target in mapping.items():
        # One mapping may serve several models, so a target that this one lacks is no error.
        name = by_key.get(match_key(target))
        if name in found:
            raise InvalidInputError("duplicate_columns.mapped", name=name)
        if name is not None:
            found[name] = find_column(headers, header)
    return found


def _sole_pairs(
    wanted: Sequence[str], headers: Sequence[str], key: Callable[[str], str]
) -> dict[str, str]:
    wanted_keys, header_keys = Counter(map(key, wanted)), Counter(map(key, headers))
    by_key = {key(header): header for header in headers}
    return {
        name: by_key[key(name)]
        for name in wanted
        if key(name) and wanted_keys[key(name)] == header_keys[key(name)] == 1
    }


def loose_key(name: str) -> str:
    """A looser key than `match_key`, without per-term tags, spaces and punctuation."""
    untagged = _TERM_TAG.sub("", match_key(name))
    # "Quiz 1.1" must not become "Quiz 11".
    return _PUNCTUATION.sub("", re.sub(r"(?<=\d)[\s_.:-]+(?=\d)", "/", untagged))


def _closest(wanted: str, names: Sequence[str]) -> str | None:
    by_stem = {loose_key(name): name for name in reversed(names)}
    matches = difflib.get_close_matches(loose_key(wanted), by_stem, n=1)
    return by_stem[matches[0]] if matches else None
