"""The rules for one cell, the same in files, JSON rows and prediction requests."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message
from app.tables.keys import match_key
from app.tables.vocabulary import NO_SCORE, NO_VALUE, PROGRAM_NULLS, SIGNS_OF_NUMBER, UNITS

DecimalMark = Literal[".", ","]

# Far above any measurement, and low enough for sums of fourth powers to stay finite.
LARGEST_NUMBER = 1e30
# Digits with at most one mark. With three decimals, the mark could also set off thousands.
PLAIN_NUMBER = r"-?[0-9]+([.,][0-9]+)?"
THREE_DECIMALS = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"

# Terminal colour codes, control characters, zero-width spaces and direction marks.
INVISIBLE = "\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]"

_INVISIBLE = re.compile(INVISIBLE + "|[\ud800-\udfff]")
_THREE_DECIMALS = re.compile(THREE_DECIMALS).fullmatch
_WHOLE_WITH_POINT = re.compile(r"-?[0-9]+\.0+")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<currency>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]+)?"
    r"(?P<end_sign>-?) ?(?P<unit>[^0-9 ].*)?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+[{group}][0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_POWER = re.compile(r"\d[²³¹⁰⁴-⁹]")  # Folding would make 10² into 102.
_LONGEST_NUMBER = 400
_FAR_BEYOND = 10
_OUT_OF = re.compile(r"/ [0-9]+")  # Quizzes write 8 / 10. Without spaces it could be a date.


class CellError(InvalidInputError):
    """The cell can't be read as the kind of value that was asked for."""


class WrittenNumber(NamedTuple):
    """What a text means under each decimal mark (None where it makes no sense), and its unit."""

    with_point: float | None
    with_comma: float | None
    unit: str


class NumberFormat(NamedTuple):
    """How a column writes its numbers. None is not known."""

    decimal: DecimalMark | None = None
    unit: str | None = None
    # The size of the largest number that a model learned from.
    largest: float | None = None

    def allows(self, unit: str | None) -> bool:
        """Grams among kilograms must not pass for kilograms, nor minutes for plain numbers."""
        return not unit or (unit == self.unit if self.unit else unit in SIGNS_OF_NUMBER)


UNKNOWN_FORMAT = NumberFormat()


def read_number(cell: object, format: NumberFormat = UNKNOWN_FORMAT) -> float | None:
    """A cell's number as it would be read in a column of that format; None if it is missing.

    Raises CellError for a word, NaN, infinity, a nested value, another unit, or a number such as
    1,234 that the format doesn't settle.
    """
    if isinstance(cell, int | float):
        return _in_range(cell)
    if cell is None:
        return None
    if not isinstance(cell, str):
        raise CellError("invalid_value.nested")
    # Python would read 1_0 as 10.
    if "_" not in cell and not (format.decimal == "," and _THREE_DECIMALS(cell.strip())):
        try:
            return _in_range(float(cell))
        except ValueError:
            pass
    if is_no_score(cell):
        return None
    if (written := parse_number(cell)) is None:
        raise CellError("invalid_value.word", cell=Cell(cell))
    point, comma, unit = written
    if not format.allows(unit):
        raise CellError("invalid_value.unit", cell=Cell(cell), expected=expected_unit(format))
    if point is None or comma is None or point == comma:
        return comma if point is None else point
    # Among grade averages written as 3,25, the text 3.125 is not three thousand.
    number = {".": point, ",": comma, None: None}[format.decimal]
    if number is not None and abs(number) < max(_FAR_BEYOND * (format.largest or math.inf), 1000):
        return number
    if "," in match_key(cell):
        raise CellError("invalid_value.comma", cell=Cell(cell))
    return point


def expected_unit(format: NumberFormat) -> Message:
    return Message("unit.expected" if format.unit else "unit.none_expected", unit=format.unit)


def format_of(texts: Iterable[str]) -> NumberFormat:
    """The one decimal mark that these cells need, and the unit that half of them carry."""
    numbers = list(filter(None, map(parse_number, texts)))
    needed: set[DecimalMark] = {
        "," if each.with_point is None else "." for each in numbers if None in each[:2]
    }
    units = Counter(each.unit for each in numbers)
    usual = [unit for unit, count in units.items() if unit and 2 * count >= len(numbers)]
    return NumberFormat(needed.pop() if len(needed) == 1 else None, usual[0] if usual else "")


def read_label(cell: object) -> str | None:
    """A cell as a category level, id or text; None where it is blank or says "no value"."""
    if isinstance(cell, str):
        text = clean_text(cell)
        if text in PROGRAM_NULLS or match_key(text) in NO_VALUE:
            return None
        if text.lower() in ("true", "false"):
            return text.lower()
        is_whole = _WHOLE_WITH_POINT.fullmatch(text) and not _THREE_DECIMALS(text)
        return text.partition(".")[0] if is_whole else text
    if cell is None:
        return None
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int):
        return str(cell)
    if isinstance(cell, float):
        return number_text(_in_range(cell))
    raise CellError("invalid_value.nested")


def clean_text(text: str) -> str:
    """Text without surrounding space, invisible characters or Excel's ="007" guard."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ")
    text = text.strip()
    if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
        return text[2:-1].strip()
    # An apostrophe before digits or a formula sign tells a spreadsheet to keep them as text.
    guarded = text.startswith("'") and (text[1:].isdigit() or text[1:2] in ("=", "+", "-", "@"))
    return text[1:] if guarded else text


def is_no_score(text: str) -> bool:
    """Whether the text marks a missing value in a column of numbers, dates or grades."""
    return match_key(clean_text(text)) in NO_SCORE


def is_minus(cell: object) -> bool:
    """A lone minus means "no value", except in a category that also has a plus."""
    return isinstance(cell, str) and match_key(clean_text(cell)) == "-"


def number_text(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def parse_number(text: str) -> WrittenNumber | None:
    """Read a number as people write it: 1,234.5, 1 234,5, ８５, 85 %, (12), 12-, $5, 70 kg."""
    if len(text) > _LONGEST_NUMBER or _POWER.search(text):
        return None
    text = match_key(clean_text(text))
    bracketed = text.startswith("(") and text.endswith(")")
    match = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if match is None or (
        (unit := match["unit"]) and not (unit in UNITS or _OUT_OF.fullmatch(unit))
    ):
        return None
    signs = "-" * bracketed + match["sign"] + match["late_sign"] + match["end_sign"]
    if len(signs) > 1:
        return None
    point, comma = (_value(signs, match["digits"], match["exponent"] or "", m) for m in ".,")
    if point is None and comma is None:
        return None
    return WrittenNumber(point, comma, unit or match["currency"])


def _value(sign: str, digits: str, exponent: str, mark: str) -> float | None:
    if not _DIGITS[mark].fullmatch(digits):
        return None
    plain = re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
    value = float(sign + plain + exponent)
    return value if abs(value) <= LARGEST_NUMBER else None


def _in_range(number: float) -> float:
    if abs(number) <= LARGEST_NUMBER:
        return float(number)
    if isinstance(number, float) and not math.isfinite(number):
        raise CellError("invalid_value.not_finite", value=str(number))
    raise CellError("invalid_value.too_large", most=LARGEST_NUMBER)
