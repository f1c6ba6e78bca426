"""A message is an id in the catalogue and the facts that fill it in. It holds no words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

# Messages stay short however large the table is.
MAX_LISTED = 20
MAX_QUOTED = 40


@dataclass
class Cell:
    """A fact that is someone's own data: erasure removes it, and only its readers see it."""

    text: str | None  # None once it is erased.

    def __post_init__(self) -> None:
        if self.text is not None and len(self.text) > MAX_QUOTED:
            self.text = self.text[:MAX_QUOTED] + "…"


class Message:
    """A fact is a JSON value, a `Cell`, another message, or a list of these.

    The fact `rough` is a message that takes its place for those who can't read training rows.
    """

    def __init__(self, id: str, /, **facts: object) -> None:
        self.id = id
        self.facts = {name: _storable(fact) for name, fact in facts.items()}
        # By reader. A model's warnings go out with call after call.
        self.wordings: dict[object, str] = {}

    @property
    def code(self) -> str:
        """Stable, for programs. Several ids may share it."""
        return self.id.partition(".")[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.id, self.facts) == (other.id, other.facts)

    def __repr__(self) -> str:
        # Without the facts, so that no log holds a cell.
        return f"Message({self.id!r})"


def shortlist(items: Sequence[object]) -> Sequence[object] | Message:
    """The first few items, and a count of the rest."""
    if len(items) <= MAX_LISTED:
        return items
    return Message("list.more", items=items[:MAX_LISTED], count=len(items) - MAX_LISTED)


def as_cells(texts: Iterable[str]) -> Sequence[object] | Message:
    return shortlist([Cell(text) for text in texts])


def _changed(document: Any, change: Callable[[Message | Cell], object]) -> Any:
    """A JSON document with each message or cell in it changed."""
    if isinstance(document, dict):
        return {name: _changed(value, change) for name, value in document.items()}
    if isinstance(document, list | tuple):
        return [_changed(value, change) for value in document]
    return change(document) if isinstance(document, Message | Cell) else document


def without_cells(document: Any, is_erased: Callable[[str], bool]) -> Any:
    """A JSON document whose messages no longer hold those cells."""

    def cleared(part: Message | Cell) -> Message | Cell:
        if isinstance(part, Message):
            return Message(part.id, **_changed(part.facts, cleared))
        return Cell(None) if part.text is not None and is_erased(part.text) else part

    return _changed(document, cleared)


def with_cells_hidden(document: Any) -> Any:
    """A copy of a JSON document, for someone who may not read the table that it quotes."""

    def hidden(part: Message | Cell) -> Message:
        if isinstance(part, Message):
            return Message(part.id, **_changed(part.facts, hidden))
        return Message("fact.erased" if part.text is None else "fact.hidden")

    return _changed(document, hidden)


def to_stored(document: Any) -> Any:
    """Plain JSON: a message is {"message_id", "facts"}, and a cell among its facts is {"cell"}."""

    def stored(part: Message | Cell) -> dict[str, Any]:
        if isinstance(part, Message):
            return {"message_id": part.id, "facts": _changed(part.facts, stored)}
        return {"cell": [part.text]}

    return _changed(document, stored)


def from_stored(document: Any) -> Any:
    # A user's headers can be keys too, but never of an object or a list.
    match document:
        case {"message_id": str(id), "facts": dict(facts)}:
            return Message(id, **{name: from_stored(each) for name, each in facts.items()})
        case {"cell": [text]}:
            return Cell(text)
        case dict():
            return {name: from_stored(value) for name, value in document.items()}
        case list():
            return [from_stored(value) for value in document]
    return document


def _storable(fact: object) -> Any:
    if fact is None or isinstance(fact, str | int | float | dict | Cell | Message):
        return fact
    # Not a subclass: a database's URL is a tuple, and only its text hides the password.
    if isinstance(fact, list | tuple) and type(fact) in (list, tuple):
        return [_storable(each) for each in fact]
    # A numpy scalar, or else a path, an address or a library's error.
    return fact.item() if hasattr(fact, "item") else str(fact)
