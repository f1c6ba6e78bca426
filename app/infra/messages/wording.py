"""Puts messages into words, for whoever is reading. Only the edges of the service call this."""

import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from app.infra.messages.message import Cell, Message, shortlist

CATALOGUE = Path(__file__).with_name("catalogue")
ENGLISH = "en"

_API_NAME = re.compile(r"`([^`]+)`")
_WEIGHTED_LANGUAGE = re.compile(r"([A-Za-z-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?")
# Gives an entry's template for a count.
_Entry = Callable[[int], str]


class Audience(NamedTuple):
    language: str = ENGLISH
    # Options go by the labels of the console's forms, not by their names in the API.
    uses_console: bool = False
    sees_training_rows: bool = True


# Each call sets its own.
audience = ContextVar("audience", default=Audience())  # noqa: B039


def audience_of(headers: Mapping[bytes, bytes], *, sees_training_rows: bool) -> Audience:
    return _audience(
        headers.get(b"accept-language", b""), headers.get(b"scorecast-audience"), sees_training_rows
    )


@lru_cache(maxsize=256)
def _audience(languages: bytes, name: bytes | None, sees_training_rows: bool) -> Audience:
    return Audience(
        choose_language(languages.decode("latin-1")), name == b"console", sees_training_rows
    )


def choose_language(accept_language: str) -> str:
    """The catalogue's best language for an `Accept-Language` header."""
    offered = sorted(path.stem for path in CATALOGUE.glob("*.po"))
    asked = [
        (tag.lower().replace("-", "_"), float(weight or 1))
        for tag, weight in _WEIGHTED_LANGUAGE.findall(accept_language)
    ]
    for tag, weight in sorted(asked, key=lambda pair: -pair[1]):
        alike = [name for name in offered if name.partition("_")[0] == tag.partition("_")[0]]
        if alike and weight:
            return max(alike, key=lambda name: name.lower() == tag)
    return ENGLISH


def word(message: Message, reader: Audience | None = None) -> str:
    reader = reader or audience.get()
    if not reader.sees_training_rows:
        message = message.facts.get("rough", message)
    if reader not in message.wordings:
        pieces = []
        for literal, name, spec, conversion in _parsed(_template(message, reader), reader):
            pieces.append(literal)
            if name is not None:
                pieces.append(_word_fact(message.facts[name], spec, conversion == "r", reader))
        message.wordings[reader] = "".join(pieces)
    return message.wordings[reader]


def phrase(id: str, /, **facts: object) -> str:
    """Words that are shown at once and never stored."""
    return word(Message(id, **facts))


def options_named(message: Message) -> list[str]:
    """For the console, the options that a message advises on. Others are told in its words."""
    if not audience.get().uses_console:
        return []
    named = _API_NAME.findall(_template(message, Audience()))
    return [name for name in dict.fromkeys(named) if f"option.{name}" in entries(ENGLISH)]


def labels(kind: str, language: str) -> dict[str, str]:
    """By name, the entries `KIND.NAME`."""
    known, prefix = entries(language), f"{kind}."
    return {id.removeprefix(prefix): known[id](1) for id in known if id.startswith(prefix)}


@cache
def entries(language: str) -> dict[str, _Entry]:
    """By id. What a translation lacks is in English."""
    # A process that only predicts may never need it.
    from gettext import c2py

    from babel.messages.pofile import read_po

    with (CATALOGUE / f"{language}.po").open("rb") as file:
        catalogue = read_po(file)
    form_for = c2py(catalogue.plural_expr)

    def entry(forms: Any) -> _Entry:
        return lambda count: forms if isinstance(forms, str) else forms[form_for(count)]

    own = {
        each.id if isinstance(each.id, str) else each.id[0]: entry(each.string)
        for each in catalogue
        if each.id and each.string and all(each.string) and not each.fuzzy
    }
    return own if language == ENGLISH else entries(ENGLISH) | own


def _template(message: Message, reader: Audience) -> str:
    known = entries(reader.language)
    # A variant under `any` goes with every code.
    entry = known.get(message.id) or known["any." + message.id.partition(".")[2]]
    return entry(message.facts.get("count", 1))


@cache
def _parsed(template: str, reader: Audience) -> list[tuple[str, Any, Any, Any]]:
    return list(Formatter().parse(_API_NAME.sub(lambda name: _option(name[1], reader), template)))


def _option(name: str, reader: Audience) -> str:
    if not reader.uses_console:
        return f"`{name}`"
    label = entries(reader.language).get(f"option.{name}")
    return word(Message("fact.option", label=label(1) if label else name), reader)


def _word_fact(fact: Any, spec: str, is_quoted: bool, reader: Audience) -> str:
    if isinstance(fact, list):
        if not spec and isinstance(short := shortlist(fact), Message):
            short.facts["items"] = _word_fact(short.facts["items"], spec, is_quoted, reader)
            return word(short, reader)
        # gettext takes an empty text for one that is not translated, so a separator is a template.
        separator = word(Message(spec or "list.items", before="", after=""), reader)
        return separator.join(_word_fact(each, "", is_quoted, reader) for each in fact)
    if isinstance(fact, Cell):
        return word(Message("fact.erased"), reader) if fact.text is None else repr(fact.text)
    if isinstance(fact, Message):
        return word(fact, reader)
    if spec == "option":
        return _option(fact, reader)
    if spec.startswith("count."):
        return word(Message(spec, count=fact), reader)
    return "" if fact is None else repr(fact) if is_quoted else format(fact, spec)
