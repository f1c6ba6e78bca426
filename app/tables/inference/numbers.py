"""A column of text as numbers: cast first, and clean only the cells that fail."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message, as_cells
from app.tables.cells import LARGEST_NUMBER, DecimalMark, WrittenNumber, is_no_score, parse_number
from app.tables.grid import THREE_DECIMALS
from app.tables.keys import match_key
from app.tables.profiling import level_counts
from app.tables.vocabulary import SIGNS_OF_NUMBER

Floats = NDArray[np.float64]

_SAMPLE, _UNIT_SAMPLE = 200, 20
_GOLDEN_RATIO = 0.6180339887
_SIMPLE = r"^-?[0-9]+([.,][0-9]+)?$"
_NOT_FINITE = frozenset({"nan", "inf", "infinity", "∞"})
# With no more different numbers than this, a word that recurs is one more level: K, 1, 2, 3, 4+.
_FEW_LEVELS = 12


@dataclass(frozen=True)
class ParsedNumbers:
    """A column's values under each decimal mark; NaN where a cell has none."""

    cells: pl.Series
    with_point: Floats
    with_comma: Floats | None = None  # Not worked out for a column of plain numbers.
    words: dict[str, int] = field(default_factory=dict)  # Neither numbers nor markers, tallied.
    unit: str = ""

    def likeliest(self, mark: DecimalMark | None = None) -> Floats:
        if self.with_comma is None:
            return self.with_point
        first, second = self.with_point, self.with_comma
        if mark == "," or (mark is None and self.marks() == {","}):
            first, second = second, first
        return np.where(np.isnan(first), second, first)

    def marks(self) -> set[DecimalMark]:
        """The decimal marks that some cell can't be read without."""
        if self.with_comma is None:
            return {"."} if (self.with_point > np.floor(self.with_point)).any() else set()
        point, comma = ~np.isnan(self.with_point), ~np.isnan(self.with_comma)
        needed: dict[DecimalMark, NDArray[np.bool_]] = {".": point & ~comma, ",": comma & ~point}
        return {mark for mark, cells in needed.items() if cells.any()}

    def is_numeric(self) -> bool:
        """Whether the words among the numbers are strays, not a sign of another type."""
        values = self.likeliest()
        numbers, words = int(np.count_nonzero(~np.isnan(values))), sum(self.words.values())
        if not words or numbers <= words:
            return numbers > words
        if words == 1:
            return True
        present = values[~np.isnan(values)]
        levels = len(np.unique(present))
        if levels <= _FEW_LEVELS and 2 * levels <= numbers and not (present % 1).any():
            return max(self.words.values()) == 1 and words <= 0.1 * numbers
        return words <= 0.5 * numbers


def sample_of(cells: pl.Series, size: int) -> list[str]:
    return _spread(cells, size).to_list()


def mostly_words(cells: pl.Series) -> bool:
    """A quick look, to spare a column of names from being parsed cell by cell."""
    spread = _spread(cells, _SAMPLE)
    if 2 * spread.cast(pl.Float64, strict=False).count() >= len(spread):
        return False
    sample = Counter(spread)
    numbers = {text for text in sample if re.match(_SIMPLE, text) or parse_number(text)}
    words = sum(count for text, count in sample.items() if text not in numbers and _is_word(text))
    return words > 3 * sum(sample[text] for text in numbers) + 1


def parse_numbers(
    cells: pl.Series, cast: Floats | None = None, *, both_marks: bool = False
) -> ParsedNumbers:
    values = cells.cast(pl.Float64, strict=False).to_numpy() if cast is None else cast
    unread = ~((values <= LARGEST_NUMBER) & (values >= -LARGEST_NUMBER))
    if np.count_nonzero(unread) == cells.null_count() and not both_marks:
        return ParsedNumbers(cells, values)
    values = np.where(unread, np.nan, values)
    failed = cells.filter(pl.Series(unread)).drop_nulls()
    if not both_marks and len(failed) < len(cells) // 2:
        counts = level_counts(failed)
        if not any(map(parse_number, counts)):
            return ParsedNumbers(cells, values, words=_words(counts))
    return _parse_written(cells)


def settle(
    parsed: ParsedNumbers,
    rows: NDArray[np.int64],
    *,
    chosen: DecimalMark | None,
    in_file: set[DecimalMark],
    delimiter: str | None,
) -> tuple[Floats, list[Message]]:
    """The column's values, once cells such as 1,234 and 1.234 are settled.

    The user's choice comes first, then the column's other cells, then the file's other columns.
    """
    if parsed.with_comma is None:
        return parsed.with_point, []
    ambiguous = np.flatnonzero(np.abs(parsed.with_point - parsed.with_comma) > 0)
    own = parsed.marks()
    if chosen or len(own) == 1 or not len(ambiguous):
        return parsed.likeliest(chosen), []
    name, row, text = parsed.cells.name, int(rows[ambiguous[0]]), parsed.cells[int(ambiguous[0])]
    has_comma = parsed.cells.gather(ambiguous).str.contains("[,，]").any()
    mark: DecimalMark
    if not own and in_file == {","} and (has_comma or delimiter != ","):
        mark = ","
    elif not own and (not has_comma or in_file == {"."} or (delimiter == "," and not in_file)):
        mark = "."
    else:
        raise InvalidInputError(
            "ambiguous_number",
            row=row,
            column=name,
            cell=Cell(text),
            readings=as_cells(
                f"{each[ambiguous[0]]:g}" for each in (parsed.with_point, parsed.with_comma)
            ),
        )
    if mark == "." and not has_comma and "," not in in_file:
        return parsed.likeliest(mark), []
    return parsed.likeliest(mark), [Message("decimal_assumed", column=name, row=row, mark=mark)]


def _spread(cells: pl.Series, size: int) -> pl.Series:
    """At most `size` filled cells, scattered: even steps could meet one item of a long table."""
    present = cells.drop_nulls()
    if len(present) <= size:
        return present
    return present.gather(np.sort(np.arange(size) * _GOLDEN_RATIO % 1 * len(present)).astype(int))


def _parse_written(cells: pl.Series) -> ParsedNumbers:
    """Digits with at most one mark and the usual unit are read in bulk, the rest one by one."""
    unit = _usual_unit(cells)
    bare = cells.str.strip_chars()
    if unit:
        bare = bare.str.strip_suffix(unit).str.strip_prefix(unit).str.strip_chars()
    decimal = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    simple = _matches(bare, _SIMPLE) & (np.abs(decimal) <= LARGEST_NUMBER)
    decimal = np.where(simple, decimal, np.nan)
    grouped = np.where(_matches(bare, f"^{THREE_DECIMALS}$"), np.round(decimal * 1000), np.nan)
    with_point = np.where(_matches(bare, ",", literal=True), grouped, decimal)
    with_comma = np.where(_matches(bare, ".", literal=True), grouped, decimal)

    others = np.flatnonzero(~simple & cells.is_not_null().to_numpy())
    texts = cells.gather(others).to_list()
    counts = Counter(texts)
    read = {text: written for text in counts if (written := parse_number(text))}
    unit = unit or min({written.unit for written in read.values()} & SIGNS_OF_NUMBER, default="")
    # Grams among kilograms must not pass for kilograms.
    read = {text: written for text, written in read.items() if written.unit in ("", unit)}
    unreadable = WrittenNumber(None, None, "")
    values = np.array([read.get(text, unreadable)[:2] for text in texts], np.float64).reshape(-1, 2)
    with_point[others], with_comma[others] = values.T
    words = _words({text: count for text, count in counts.items() if text not in read})
    return ParsedNumbers(cells, with_point, with_comma, words, unit)


def _usual_unit(cells: pl.Series) -> str:
    """The unit that at least half of the numbers carry, if there is one."""
    sample = map(parse_number, sample_of(cells, _UNIT_SAMPLE))
    units = Counter(written.unit for written in sample if written)
    return next((unit for unit, count in units.items() if unit and 2 * count >= units.total()), "")


def _matches(cells: pl.Series, pattern: str, *, literal: bool = False) -> NDArray[np.bool_]:
    return cells.str.contains(pattern, literal=literal).fill_null(False).to_numpy()


def _words(counts: dict[str, int]) -> dict[str, int]:
    return {text: count for text, count in counts.items() if _is_word(text)}


def _is_word(text: str) -> bool:
    return not is_no_score(text) and match_key(text).lstrip("+-") not in _NOT_FINITE
