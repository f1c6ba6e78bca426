"""Phrases for notices and errors that stay short however large the table is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

MAX_LISTED = 20
MAX_QUOTED = 40


def quoted(text: str) -> str:
    return repr(text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "…")


def listed(items: Sequence[str], *, quote: bool = True) -> str:
    """The first few items, and a count of the rest."""
    shown = ", ".join(repr(item) if quote else item for item in items[:MAX_LISTED])
    return shown + (f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else "")


def row_list(numbers: ArrayLike) -> str:
    """Ascending row numbers as 'row 4' or 'rows 4, 9, 12-40 and 7 more'."""
    rows = np.atleast_1d(numbers)
    starts = np.flatnonzero(np.diff(rows, prepend=-1) != 1)
    ends = np.append(starts[1:], len(rows))[:MAX_LISTED]
    runs = [
        f"{rows[start]}-{rows[end - 1]}"
        if end - start > 3
        else ", ".join(map(str, rows[start:end]))
        for start, end in zip(starts, ends, strict=False)
    ]
    rest = f" and {len(rows) - ends[-1]:,} more" if ends[-1] < len(rows) else ""
    return f"row{'s' if len(rows) > 1 else ''} {', '.join(runs)}{rest}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
