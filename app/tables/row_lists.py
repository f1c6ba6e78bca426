"""Row numbers as a fact of a message, which stays short however many there are."""

import numpy as np
from numpy.typing import ArrayLike

from app.infra.messages.message import MAX_LISTED, Message


def row_list(numbers: ArrayLike) -> Message:
    """Ascending row numbers, to be worded like 'row 4' or 'rows 4, 9, 12-40 and 7 more'."""
    rows = np.atleast_1d(numbers)
    starts = np.flatnonzero(np.diff(rows, prepend=-1) != 1)
    ends = np.append(starts[1:], len(rows))[:MAX_LISTED]
    runs = ", ".join(
        f"{rows[start]}-{rows[end - 1]}"
        if end - start > 3
        else ", ".join(map(str, rows[start:end]))
        for start, end in zip(starts, ends, strict=False)
    )
    if ends[-1] < len(rows):
        return Message("list.some_rows", runs=runs, count=len(rows) - ends[-1])
    return Message("list.rows", runs=runs, count=len(rows))
