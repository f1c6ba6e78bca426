"""A series as people paste or type it: values alone, or each with its period before it."""

import re
import unicodedata
from itertools import dropwhile, zip_longest

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message
from app.tables.cells import CellError, format_of, parse_number, read_number
from app.tables.keys import match_key
from app.tables.vocabulary import UNITS

_BETWEEN_WORDS = re.compile(r",?\s+")
_BETWEEN_VALUES = re.compile(r"\s*[;、]\s*|,?\s+")
# After up to three digits, a comma may be part of the number. In 2024,412 it is not.
_COMMA_IN_NUMBER = re.compile(r"[-+]?\d{1,3},")


def read_pasted_series(text: str) -> tuple[list[float], list[str] | None]:
    """The values, and their periods if there are any. Cells are read as those of a file are."""
    lines = unicodedata.normalize("NFKC", text).rstrip().splitlines()
    entries, place_id = _arrange(list(dropwhile(lambda line: not line.strip(), lines)) or [""])
    # A heading has no digits.
    start = int(len(entries) > 1 and bool(re.fullmatch(r"\D+", "".join(entries[0]))))
    entries = entries[start:]
    width = max(map(len, entries))
    format = format_of(cells[-1] for cells in entries)
    values = []
    for number, cells in enumerate(entries, start + 1):
        place = Message(place_id, number=number)
        if len(cells) > 2:
            raise InvalidInputError("invalid_series.columns", place=place)
        try:
            # Alone on a line, 3,75 could also be the period 3 with the value 75.
            if place_id == "place.line" and width == 1 and "," in cells[0]:
                raise CellError("invalid_value.pair", cell=Cell(cells[0]))
            value = read_number(cells[-1], format)
        except CellError as error:
            raise InvalidInputError(
                "invalid_series.value", place=place, fault=error.message
            ) from None
        if value is None or len(cells) < width or not cells[0]:
            raise InvalidInputError("invalid_series.gap", place=place)
        values.append(value)
    return values, [cells[0] for cells in entries] if width > 1 else None


def _arrange(lines: list[str]) -> tuple[list[list[str]], str]:
    """Each entry as [value] or [period, value], and the id of the message that names a place."""
    rows = [[cell.strip() for cell in line.split("\t")] for line in lines]
    if len(rows) == 2 and len(rows[0]) > 2:
        return [list(pair) for pair in zip_longest(*rows, fillvalue="")], "place.column"
    if len(rows) > 1:
        return list(map(_split, lines)), "place.line"
    line = lines[0].strip().removesuffix(",")
    cells = rows[0] if len(rows[0]) > 1 else _with_units(_BETWEEN_VALUES.split(line))
    return [[cell] for cell in (cells if len(cells) > 1 else line.split(","))], "place.value"


def _split(line: str) -> list[str]:
    if "\t" in line or ";" in line:
        return [cell.strip() for cell in re.split("[\t;]", line)]
    *words, last = _with_units(_BETWEEN_WORDS.split(line.strip().removesuffix(",")))
    if "," in last and not _COMMA_IN_NUMBER.match(last):
        return " ".join([*words, last]).split(",")
    if len(words) > 1 and all(map(parse_number, words)):
        return [*words, last]
    return [" ".join(words), last] if words else [last]


def _with_units(words: list[str]) -> list[str]:
    """Joins `70` and `kg` again."""
    joined = words[:1]
    for word in words[1:]:
        if match_key(word) in UNITS and parse_number(joined[-1]):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined
