"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.tables.cells import parse_number
from app.tables.grid import Grid, check_extent
from app.tables.options import ReadOptions, Source

# A tie goes to the earlier: commas are the likeliest to be part of a value.
DELIMITERS = "\t;|,"

_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t ]*\n', re.IGNORECASE)
_QUOTED = re.compile(r'"(?<![^\n\t;|, =]")(?:[^"]|"")*"')
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 18, 200
_BLOCK_BYTES = 1 << 18
_QUOTE, _NEWLINE = b'"\n'


def read_delimited(data: bytes, encoding: str, options: ReadOptions, settings: Settings) -> Grid:
    """Split UTF-8 `data` into cells. `encoding` is what the file came in, to be echoed."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    declared = _SEP_LINE.match(data)
    if options.delimiter:
        delimiter = options.delimiter.replace("tab", "\t")
    else:
        delimiter = declared[1].decode() if declared else _find_delimiter(data)
    if declared:
        data = b"sep=\n" + data[declared.end() :]
    data, blank_tail = _without_blank_tail(data, delimiter)
    lengths = None if delimiter == " " else _line_lengths(data, delimiter)
    if lengths is None:
        data, lengths = _requoted(data, delimiter, settings)
    width = int(lengths.max())
    check_extent(len(lengths), width, settings)
    # Given a full-width schema, polars pads short lines and keeps empty ones.
    cells = pl.read_csv(
        data,
        separator=delimiter,
        has_header=False,
        schema={str(index): pl.String for index in range(width)},
        missing_columns="insert",
        null_values=[""] if b'"' in data else None,  # Only a quoted "" needs it, and it is slow.
    )
    source = Source(container="text", encoding=encoding, delimiter=delimiter)
    return Grid(cells, source, lengths, blank_tail)


def _find_delimiter(data: bytes) -> str:
    """The character that splits the most lines into the same number of cells."""
    sample = _QUOTED.sub("x", data[:_SAMPLE_BYTES].decode(errors="ignore"))
    lines = [line for line in sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]

    def agreement(delimiter: str) -> float:
        counts = Counter(count for line in lines if (count := line.count(delimiter)))
        # Lines that have it at all count too, for files whose lines stop at their last value.
        return max(counts.values(), default=0) + counts.total()

    best = max(DELIMITERS, key=agreement)
    split = [line for line in lines if best in line]
    if best == "," and split and "," not in lines[0] and all(map(parse_number, split)):
        return ";"  # One column of decimal commas.
    if split:
        return best
    words = [line.split() for line in lines]
    aligned = len(words) > 1 and len({len(line) for line in words}) == 1 and len(words[0]) > 1
    numeric = aligned and parse_number(words[-1][-1]) and not parse_number(lines[-1])
    return " " if numeric else ","


def _without_blank_tail(data: bytes, delimiter: str) -> tuple[bytes, int]:
    """Excel can write a million empty lines under a table; they don't count against the limits."""
    blanks = f"{delimiter} \t\n\x00\x1a".encode()
    # Stripping copies, so it starts near the end unless that is all blank.
    start = max(0, len(data) - _BLOCK_BYTES) if data[-_BLOCK_BYTES:].strip(blanks) else 0
    end = data.find(b"\n", start + len(data[start:].rstrip(blanks))) + 1
    if end == 0:
        return data + b"\n", 0
    return data[:end], len(data[end:].splitlines())


def _line_lengths(data: bytes, delimiter: str) -> NDArray[np.int64] | None:
    """The cells on each line, or None if a quote stands where RFC 4180 allows none."""
    text = np.frombuffer(data, np.uint8)
    beside_quote = np.zeros(256, bool)
    beside_quote[[_QUOTE, _NEWLINE, ord(delimiter)]] = True
    totals: list[NDArray[np.int64]] = []
    breaks_so_far = quotes_so_far = 0
    for start in range(0, len(text), _BLOCK_BYTES):
        block = text[start : start + _BLOCK_BYTES]
        is_break, is_end, is_quote = block == ord(delimiter), block == _NEWLINE, block == _QUOTE
        if (inside := quotes_so_far % 2) or is_quote.any():
            quotes = np.flatnonzero(is_quote) + start
            # The data ends in a newline, so both index -1 and one past any quote are fine.
            before, after = text[quotes[inside::2] - 1], text[quotes[1 - inside :: 2] + 1]
            if not (beside_quote[before].all() and beside_quote[after].all()):
                return None
            outside = np.logical_xor.accumulate(is_quote) == bool(inside)
            is_break, is_end = is_break & outside, is_end & outside
            quotes_so_far += len(quotes)
        totals.append(breaks_so_far + _count_before(is_break, np.flatnonzero(is_end)))
        breaks_so_far += int(np.count_nonzero(is_break))
    breaks = np.diff(np.concatenate(totals), prepend=0).astype(np.int64)
    return None if quotes_so_far % 2 else breaks + 1


def _count_before(mask: NDArray[np.bool_], places: NDArray[np.intp]) -> NDArray[np.int64]:
    """`np.cumsum(mask)` just before each place, worked out 64 flags at a time."""
    words = np.packbits(np.pad(mask, (0, -len(mask) % 64)), bitorder="little").view("<u8")
    word, bit = np.divmod(places, 64)
    through_word = np.cumsum(np.bitwise_count(words), dtype=np.int64)[word]
    return np.asarray(through_word - np.bitwise_count(words[word] >> bit.astype(np.uint64)))


def _requoted(data: bytes, delimiter: str, settings: Settings) -> tuple[bytes, NDArray[np.int64]]:
    """Rewrite loosely quoted text, such as 5" nail or a space before a quote, by the standard."""
    lines = data.decode().split("\n")[:-1]
    check_extent(len(lines) // 10, 1, settings)  # A row may span lines; this only bounds the work.
    padding = " " if delimiter == " " else ""
    reader = csv.reader(
        (line.strip(padding) + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rewritten = io.StringIO()
    writer = csv.writer(rewritten, delimiter=delimiter, lineterminator="\n")
    lengths: list[int] = []
    first_line = 0
    try:
        for row in reader:
            if "\n" in "".join(row):
                # Only a well-formed cell may span lines; a stray quote would swallow rows.
                spanned = (line + "\n" for line in lines[first_line : reader.line_num])
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            writer.writerow(row)
            lengths.append(max(1, len(row)))
            first_line = reader.line_num
    except csv.Error:
        raise InvalidInputError("unclosed_quote", row=len(lengths) + 1) from None
    return rewritten.getvalue().encode(), np.array(lengths)
