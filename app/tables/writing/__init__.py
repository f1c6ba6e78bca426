"""Rows as a file that is safe to open in a spreadsheet, written a block at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl


class Block(NamedTuple):
    frame: pl.DataFrame
    # By column: what to write where it has no value, such as the 缺考 in the user's file.
    texts: Mapping[str, pl.Series]


def finite(numbers: pl.Series) -> pl.Series:
    return numbers.set(~numbers.is_finite(), None) if numbers.dtype.is_float() else numbers
