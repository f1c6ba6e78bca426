"""Finds columns by header, for requests, recipes, tables and the rows of a predict call alike."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.tables.keys import loose_key, match_key
from app.tables.vocabulary import UNITS

_BRACKETED = re.compile(r"[(\[【]([^()\[\]【】]*)[)\]】]")
_MAX_SUGGESTIONS = 100


class NamedColumn(BaseModel):
    """A column that goes by several headers, with or without a unit or a note in brackets."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    headers: tuple[str, ...] = Field((), description="Other headers that mean this column.")

    def find(self, headers: Iterable[str]) -> str | None:
        return match_headers([self], headers).found.get(self.name)


@dataclass(frozen=True)
class HeaderMatch:
    """How a table's headers answer to the columns that are wanted."""

    found: dict[str, str]  # wanted name -> header
    missing: list[str]
    spare: list[str]  # headers that nothing took

    @property
    def renames(self) -> dict[str, str]:
        return {header: name for name, header in self.found.items()}

    @property
    def notices(self) -> list[Message]:
        pairs = [
            Message("header.read_as", header=header, name=name)
            for name, header in self.found.items()
            if match_key(name) != match_key(header) and loose_key(name) == loose_key(header)
        ]
        return [Message("headers_matched", pairs=pairs)] if pairs else []

    @property
    def suggestions(self) -> dict[str, str]:
        """Header -> wanted name, ready to be sent as `columns`."""
        by_key = {loose_key(header): header for header in reversed(self.spare)}
        guesses = {}
        for name in self.missing[:_MAX_SUGGESTIONS]:
            for key in difflib.get_close_matches(loose_key(name), by_key, n=1):
                guesses[by_key.pop(key)] = name
        return guesses


def match_headers(
    wanted: Iterable[str | NamedColumn],
    headers: Iterable[str],
    mapping: Mapping[str, str] | None = None,
) -> HeaderMatch:
    """Find each wanted column among `headers`; `mapping` (header -> wanted name) comes first.

    Spellings are compared in ever looser ways, and a pair counts only if no other is as good. For
    a `NamedColumn`, a tie raises `ambiguous_column`.
    """
    missing = {each if isinstance(each, str) else each.name: each for each in wanted}
    order, spare = list(missing), dict.fromkeys(headers)
    found = _mapped(order, spare, mapping) if mapping else {}
    missing = {name: each for name, each in missing.items() if name not in found}
    for name_key, header_key, is_for_plain_names in _COMPARISONS:
        seeking = [
            each for each in missing.values() if is_for_plain_names or not isinstance(each, str)
        ]
        if not seeking:
            break
        by_key = defaultdict(list)
        for header in spare:
            by_key[header_key(header)].append(header)
        rivals = Counter(map(name_key, missing))
        for each in seeking:
            name, *others = [each] if isinstance(each, str) else [each.name, *each.headers]
            own = [name] if rivals[name_key(name)] == 1 else []
            keys = filter(None, map(name_key, own + others))
            fitting = next((by_key[key] for key in keys if by_key[key]), [])
            if len(fitting) == 1:
                found[name] = fitting.pop()
                del missing[name], spare[found[name]]
            elif fitting and not isinstance(each, str):
                raise InvalidInputError("ambiguous_column", headers=fitting, column=name)
    return HeaderMatch({n: found[n] for n in order if n in found}, list(missing), list(spare))


def find_column(headers: Collection[str], wanted: str) -> str:
    """The header that `wanted` refers to. Raises `unknown_column`, suggesting the closest."""
    if wanted in headers:
        return wanted
    match = match_headers([wanted], headers)
    if match.found:
        return match.found[wanted]
    if (closest := next(iter(match.suggestions), None)) is not None:
        raise InvalidInputError("unknown_column.misspelt", column=wanted, closest=closest)
    raise InvalidInputError("unknown_column", column=wanted, known=match.spare)


def renames_for(headers: Iterable[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """The part of a `columns` mapping that concerns these headers, as they are spelt."""
    return {header: mapping[old] for old, header in match_headers(mapping, headers).found.items()}


def _mapped(
    wanted: Sequence[str], spare: dict[str, None], mapping: Mapping[str, str]
) -> dict[str, str]:
    """Takes the headers that the mapping names out of `spare`."""
    by_key, found = {match_key(name): name for name in wanted}, {}
    headers = match_headers(mapping, spare).found
    for old, new in mapping.items():
        header = headers.get(old) or find_column(dict.fromkeys([*headers.values(), *spare]), old)
        spare.pop(header, None)
        # One mapping may serve several models, so a name that this one lacks is no error.
        if (name := by_key.get(match_key(new))) in found:
            raise InvalidInputError("duplicate_columns.mapped", name=name)
        if name is not None:
            found[name] = header
    return found


def _unbracketed(header: str) -> str:
    """`Strength (28 d)` gives "strength28d"."""
    return loose_key(_BRACKETED.sub(r" \1 ", match_key(header)))


def _bare(header: str) -> str:
    """`Fineness (%)`, `fineness/%` and `fineness %` give "fineness"."""
    name, *after = _BRACKETED.sub(" ", match_key(header)).replace("%", " ").split("/")
    units = filter(None, map(str.strip, after))
    return loose_key(name if all(unit in UNITS or unit.isdigit() for unit in units) else header)


# The key of a wanted name, the key of a header, and whether a plain name may match in this way.
_COMPARISONS: tuple[tuple[Callable[[str], str], Callable[[str], str], bool], ...] = (
    (str, str, True),
    (match_key, match_key, True),
    (loose_key, loose_key, True),
    (_unbracketed, _unbracketed, False),
    (loose_key, _bare, False),
)
