"""A column of text as numbers: cast first, and clean only the cells that fail."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message, as_cells
from app.tables.cells import (
    LARGEST_NUMBER,
    PLAIN_NUMBER,
    THREE_DECIMALS,
    DecimalMark,
    NumberFormat,
    WrittenNumber,
    format_of,
    is_no_score,
    parse_number,
)
from app.tables.keys import match_key
from app.tables.profiling import level_counts
from app.tables.vocabulary import SIGNS_OF_NUMBER

Floats = NDArray[np.float64]

_SAMPLE, _UNIT_SAMPLE = 200, 20
_GOLDEN_RATIO = 0.6180339887
_SIMPLE = f"^{PLAIN_NUMBER}$"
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
    unit: str = ""  # The one that most numbers carry.
    seen_unit: str = ""  # That, or else a sign such as % that a few carry.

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

    def ambiguous(self) -> NDArray[np.intp]:
        """The cells such as 1,234 and 1.234."""
        if self.with_comma is None:
            return np.empty(0, np.intp)
        return np.flatnonzero(np.abs(self.with_point - self.with_comma) > 0)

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


def mostly_words(cells: pl.Series) -> bool:
    """A quick look, to spare a column of names from being parsed cell by cell."""
    spread = sample_of(cells, _SAMPLE)
    if 2 * spread.cast(pl.Float64, strict=False).count() >= len(spread):
        return False
    sample = Counter(spread)
    numbers = {text for text in sample if re.match(_SIMPLE, text) or parse_number(text)}
    words = _words({text: count for text, count in sample.items() if text not in numbers})
    return sum(words.values()) > 3 * sum(sample[text] for text in numbers) + 1


def parse_numbers(cells: pl.Series) -> ParsedNumbers:
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    unread = ~((values <= LARGEST_NUMBER) & (values >= -LARGEST_NUMBER))
    if np.count_nonzero(unread) == cells.null_count():
        return ParsedNumbers(cells, values)
    values = np.where(unread, np.nan, values)
    failed = cells.filter(pl.Series(unread)).drop_nulls()
    if len(failed) < len(cells) // 2:
        counts = level_counts(failed)
        if not any(map(parse_number, counts)):
            return ParsedNumbers(cells, values, words=_words(counts))
    return _parse_written(cells)


def with_both_marks(columns: list[ParsedNumbers], *, is_in_doubt: bool) -> list[ParsedNumbers]:
    """Plain columns were read with a point. Where that is in doubt, read their 1.234 both ways."""

    def shows_point(parsed: ParsedNumbers) -> bool:
        return format_of(parsed.cells.head(_UNIT_SAMPLE).drop_nulls()).decimal == "."

    is_in_doubt |= any("," in each.marks() for each in columns if each.with_comma is not None)
    if not is_in_doubt and any(map(shows_point, columns)):
        return columns
    return [
        _parse_written(each.cells)
        if each.with_comma is None and each.cells.str.contains(f"^{THREE_DECIMALS}$").any()
        else each
        for each in columns
    ]


def decimal_mark(
    parsed: ParsedNumbers,
    rows: NDArray[np.int64],
    *,
    chosen: DecimalMark | None,
    in_file: set[DecimalMark],
    delimiter: str | None,
) -> tuple[DecimalMark | None, bool, list[Message]]:
    """The column's decimal mark, and whether it is only a guess.

    The user's choice comes first, then the column's other cells, then the file's other columns.
    """
    own, ambiguous = parsed.marks(), parsed.ambiguous()
    shown = next(iter(marks)) if len(marks := own or in_file) == 1 else None
    if chosen or len(own) == 1 or not len(ambiguous):
        return chosen or shown, False, []
    name, first = parsed.cells.name, int(ambiguous[0])
    has_comma = parsed.cells.gather(ambiguous).str.contains("[,，]").any()
    mark: DecimalMark
    if not own and shown == "," and (has_comma or delimiter != ","):
        mark = ","
    elif not own and (not has_comma or shown == "." or (delimiter == "," and not in_file)):
        mark = "."
    else:
        readings = as_cells(f"{parsed.likeliest(each)[first]:g}" for each in get_args(DecimalMark))
        cell = Cell(parsed.cells[first])
        raise InvalidInputError(
            "ambiguous_number", row=rows[first], column=name, cell=cell, readings=readings
        )
    notice = Message("decimal_assumed", column=name, row=rows[first], mark=mark)
    return mark, mark != shown, [notice] if has_comma or "," in in_file else []


def sample_of(cells: pl.Series, size: int) -> pl.Series:
    """At most `size` filled cells, scattered: even steps could meet one item of a long table."""
    present = cells.drop_nulls()
    if len(present) <= size:
        return present
    return present.gather(np.sort(np.arange(size) * _GOLDEN_RATIO % 1 * len(present)).astype(int))


def _parse_written(cells: pl.Series) -> ParsedNumbers:
    """Digits with at most one mark and the usual unit are read in bulk, the rest one by one."""
    unit = format_of(sample_of(cells, _UNIT_SAMPLE)).unit or ""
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
    sign = min({written.unit for written in read.values()} & SIGNS_OF_NUMBER, default="")
    read = {text: each for text, each in read.items() if NumberFormat(unit=unit).allows(each.unit)}
    unreadable = WrittenNumber(None, None, "")
    values = np.array([read.get(text, unreadable)[:2] for text in texts], np.float64).reshape(-1, 2)
    with_point[others], with_comma[others] = values.T
    words = _words({text: count for text, count in counts.items() if text not in read})
    return ParsedNumbers(cells, with_point, with_comma, words, unit, unit or sign)


def _words(counts: Mapping[str, int]) -> dict[str, int]:
    """The tally of texts that are not numbers, less those that only mark a missing one."""
    return {
        text: count
        for text, count in counts.items()
        if not is_no_score(text) and match_key(text).lstrip("+-") not in _NOT_FINITE
    }


def _matches(cells: pl.Series, pattern: str, *, literal: bool = False) -> NDArray[np.bool_]:
    return cells.str.contains(pattern, literal=literal).fill_null(False).to_numpy()
