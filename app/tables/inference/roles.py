"""Telling ids and names from things that a model can learn from."""

import re
import unicodedata
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tables import vocabulary
from app.tables.columns import ColumnType
from app.tables.keys import match_key
from app.tables.periods.order import look_like_periods

Role = Literal["person_id", "person", "name", "row_number", "code", "date", "tally"]

_ROLES: dict[Role, str] = {
    "person_id": vocabulary.PERSON_ID,
    "person": vocabulary.PERSON,
    "name": vocabulary.PERSON_NAME,
    "row_number": vocabulary.ROW_NUMBER,
    "code": vocabulary.CODE,
    "date": vocabulary.DATE,
    "tally": vocabulary.TALLY,
}
# With fewer rows than this, that every value differs says little.
_FEW_ROWS = 8
_MAX_CATEGORIES = 1000


def header_role(header: str) -> Role | None:
    """What a header says that its column is."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"^\[\d+\]|\(.*\)$", "", match_key(spaced))))
    if not words:
        return "row_number" if header.strip() in ("#", "№") else None
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, words)), None)


def digits_type(cells: pl.Series, numbers: NDArray[np.float64], role: Role | None) -> ColumnType:
    """Whether a column that reads as numbers measures something, or is an id or a code."""
    if (numbers[:_FEW_ROWS] > np.floor(numbers[:_FEW_ROWS])).any():
        return "number"
    present = numbers[~np.isnan(numbers)] if np.isnan(numbers).any() else numbers
    if not len(present) or present.min() < 0 or (present != np.floor(present)).any():
        return "number"
    # 05 may be a score or a month, but nobody pads a measurement to 005.
    lengths = cells.str.len_bytes().fill_null(0).to_numpy()
    has_room = ((lengths > 3) | ((lengths == 3) & (numbers < 100))).any()
    padded = has_room and cells.str.contains(r"""^[\s='"]*[0０]\d\d+[\s"]*$""").any()
    largest = present.max()
    if largest >= 1e15 and cells.str.contains(r"^\W*\d{16,}\W*$").any():
        return "id"
    serial = len(present) >= _FEW_ROWS and largest >= 1e8 and present.min() > 0.9 * largest
    if not (padded or serial or role in ("person", "row_number", "code")):
        return "number"
    distinct = len(np.unique(present))
    if padded or role == "code":
        return "id" if _mostly_distinct(distinct, len(present)) else "category"
    if role == "person":
        return "id" if largest > 1 else "number"
    if role == "row_number":
        counts_up = (np.diff(present) == 1).mean() > 0.5 if len(present) > 1 else True
        return "id" if counts_up or (np.diff(present) > 0).all() else "number"
    return "id" if distinct == len(present) else "number"


def words_type(sample: list[str], distinct: int, rows: int, role: Role | None) -> ColumnType:
    """The type of a column of words, from a sample of its `distinct` values."""
    codes = _most(sample, r"\S*[\d@]\S*")
    if role == "name" or (role == "person" and (distinct > 2 or distinct == rows)):
        return "id" if codes and role == "person" else "text"
    if _most(sample, r"\S+@\S+\.\w+"):
        return "id"
    if distinct <= _MAX_CATEGORIES and look_like_periods(sample):
        return "category"
    if not _mostly_distinct(distinct, rows):
        return "category"
    if role in ("code", "row_number"):
        return "id"
    if _most(sample, r".{40,}") or (
        distinct == rows > 2 and _most(sample, r"[^\d\s]+( [^\d\s]+)+")
    ):
        return "text"
    if distinct > 20 or distinct == rows >= _FEW_ROWS:
        return "id" if codes else "text"
    return "category"


def _mostly_distinct(distinct: int, rows: int) -> bool:
    return distinct > _MAX_CATEGORIES or distinct > (0.5 if rows > 40 else 0.8) * rows


def _most(texts: list[str], pattern: str) -> bool:
    fitting = [text for text in texts if re.fullmatch(pattern, text.strip(), re.DOTALL)]
    return 2 * len(fitting) > len(texts)
