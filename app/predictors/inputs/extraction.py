"""A table's columns to codes, by the same rules as JSON rows but a column at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from app.engine.arrays import FloatArray
from app.infra.messages.message import Message
from app.predictors.inputs.alignment import Place, locate_features
from app.predictors.inputs.coding import read_yes_no
from app.predictors.inputs.features import Feature, checked
from app.predictors.inputs.target import Target
from app.tables.cells import CellError
from app.tables.table import Table

# What is wrong with each unreadable cell, by row index.
Problems = dict[int, Message]


def read_codes(table: Table, places: Sequence[Place]) -> tuple[FloatArray, Problems]:
    """Codes (m, f), and each unreadable row's first problem."""
    codes = np.empty((len(places), table.row_count))
    problems: Problems = {}
    for index, place in enumerate(places):
        codes[index], found = read_place(table, place)
        problems = found | problems if found else problems
    return codes.T, problems


def read_feature(table: Table, feature: Feature) -> tuple[FloatArray, Problems]:
    return read_place(
        table,
        locate_features(table.names if feature.coding else [feature.name], [feature]).places[0],
    )


def read_place(table: Table, place: Place) -> tuple[FloatArray, Problems]:
    """One feature's codes (m,), NaN where a cell is unreadable."""
    feature, header, parts = place
    source = feature.coding
    if header is None:
        codes, problems = np.full(table.row_count, np.nan), Problems()
    elif feature.levels or (source and source.answers):
        codes, problems = read_words(table, header, feature.read)
    else:
        codes, problems = read_numbers(table, header)
    if source and source.deduction and parts:
        needed, yeses = np.isnan(codes), np.zeros(table.row_count)
        for part in parts:
            answers, found = read_words(table, part, read_yes_no)
            yeses += answers
            problems = {row: text for row, text in found.items() if needed[row]} | problems
        codes = np.where(needed, source.deduction.score(yeses), codes)
    return codes, problems


def read_numbers(table: Table, header: str) -> tuple[FloatArray, Problems]:
    numbers, faults = table.numbers(header)
    return numbers, {
        row: Message("invalid_value.column", column=header, fault=f) for row, f in faults.items()
    }


def read_words(
    table: Table, header: str, read: Callable[[object], float | None]
) -> tuple[FloatArray, Problems]:
    """Apply `read` once to each different cell."""
    texts = table.labels(header)
    if header in table.unread:
        # What the table took for a missing marker may be an answer that the model knows.
        texts = texts.fill_null(table.unread[header])
    distinct = texts.drop_nulls().unique()
    results = [_attempt(read, header, text) for text in [*distinct, None]]
    which = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    failed = np.array([reason is not None for _, reason in results])
    problems = {
        row: why
        for row in np.flatnonzero(failed[which]).tolist()
        if (why := results[which[row]][1])
    }
    return np.array([code for code, _ in results])[which], problems


def _attempt(
    read: Callable[[object], float | None], header: str, cell: object
) -> tuple[float, Message | None]:
    try:
        return checked(read(cell)), None
    except CellError as error:
        return np.nan, Message("invalid_value.column", column=header, fault=error.message)


def read_actual(table: Table, target: Target, header: str) -> FloatArray:
    """Values or class indices (m,): NaN where there is none, `UNSEEN` for an unknown class."""
    if target.classes and target.pass_mark is None:
        classes = Feature(name=header, type="category", levels=target.classes)
        indices = read_words(table, header, classes.read)[0]
        # A zero that the table set aside as an absence is not the class 0.
        return np.where(table.frame[header].is_null().to_numpy(), np.nan, indices)
    scores = read_numbers(table, header)[0]
    if target.pass_mark is None:
        return scores
    return np.where(np.isnan(scores), np.nan, scores >= target.pass_mark)
