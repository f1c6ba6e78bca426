"""Printing. Headers, names and messages come from files, so none may steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Control characters are spelled out, in a form that is also valid inside a JSON string."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(line: str = "") -> None:
    print(visible(line))


def remark(line: str) -> None:
    """For people only: it stays out of a pipe."""
    print(visible(line), file=sys.stderr)


def say_json(document: object) -> None:
    for line in json.dumps(document, ensure_ascii=False, indent=2).split("\n"):
        say(line)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned by width on screen, where a Chinese character takes two places. Nothing is cut."""
    from rich.cells import cell_len

    lines = [[visible(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = zip(line, widths, strict=True)
        say("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip())


def remark_on(subject: str, notices: Iterable[Mapping[str, str]]) -> None:
    for notice in notices:
        remark(f"{subject}: {notice['message']}")


def figure(value: float) -> str:
    """At least four significant digits, and every digit before the point."""
    return f"{value:,.0f}" if abs(value) >= 9999.5 else f"{value:.4g}"
