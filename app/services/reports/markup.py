"""Builds HTML in which all text is escaped, unless it is markup that was built here.

A title or a label is given by its id in the catalogue.
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from app.infra.messages.wording import phrase


class Markup(str):
    """HTML that is safe as it stands."""


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join(part if isinstance(part, Markup) else escape(part) for part in parts))


def tag(name: str, *content: str, css: str = "") -> Markup:
    opening = f'{name} class="{escape(css)}"' if css else name
    return Markup(f"<{opening}>{joined(content)}</{name}>")


def bullets(items: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items))


def facts(by_label: Mapping[str, str]) -> Markup:
    pairs = (joined([tag("dt", phrase(id)), tag("dd", value)]) for id, value in by_label.items())
    return tag("dl", *pairs)


def table(headers: Iterable[str], rows: Iterable[Sequence[str]]) -> Markup:
    head = tag("tr", *(tag("th", header) for header in headers))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), css="scroll")


def section(title_id: str, *content: str) -> Markup:
    return tag("section", tag("h2", phrase(title_id)), *content)
