"""A table's columns to codes."""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import FloatArray
from app.infra.messages.message import Message
from app.predictors.inputs.alignment import Place
from app.predictors.inputs.target import Target
from app.tables.table import Table

# By row index, the fault of each row that can't be read.
Faults = dict[int, Message]


def read_codes(table: Table, places: Sequence[Place]) -> tuple[FloatArray, Faults]:
    """Codes (m, f), and each unreadable row's first fault."""
    codes = np.empty((len(places), table.row_count))
    faults: Faults = {}
    for index, place in enumerate(places):
        codes[index], found = read_column(table, place)
        faults = found | faults if found else faults
    return codes.T, faults


def read_column(table: Table, place: Place) -> tuple[FloatArray, Faults]:
    """One feature's codes (m,), NaN where a cell is unreadable."""
    feature, own, parts = place
    if own is None or not feature.is_numeric or feature.words or parts:
        return table.read_rows([*parts] if own is None else [own, *parts], place.read)
    # Numbers that the table has read already need no second reading.
    codes, faults = table.numbers(own, feature.number_format)
    return codes, {
        row: Message("invalid_value.column", column=own, fault=fault)
        for row, fault in faults.items()
    }


def read_actual(table: Table, target: Target, header: str) -> FloatArray:
    """Values or class indices (m,): NaN where there is none, `UNSEEN` for an unknown class."""
    codes = read_column(table, Place(target.feature, header))[0]
    if target.joined:
        known = codes >= 0
        codes[known] = np.array([*target.joined.values()])[codes[known].astype(np.int64)]
    if target.pass_mark is None:
        # The table may have set a cell aside as an absence, though it looks like a class.
        return np.where(
            table.frame[header].is_null().to_numpy() & bool(target.classes), np.nan, codes
        )
    return np.where(np.isnan(codes), np.nan, codes >= target.pass_mark)
