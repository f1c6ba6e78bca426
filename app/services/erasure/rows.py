"""Finding, reading and removing a person's rows. These run in children, which have polars."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from app.engine.estimators.contract import Progress
from app.services.batches.job import count_rows
from app.services.datasets.people import (
    holding,
    id_columns,
    id_key,
    own_texts,
    rough_key,
    without_rows,
)
from app.services.datasets.stored import StoredTable, from_parquet, to_parquet
from app.services.erasure.schemas import PersonRequest
from app.tables.keys import cased_key, loose_key, match_key

if TYPE_CHECKING:
    from app.tables.table import Table

# A stored table or a Parquet file, and the ascending indices of the person's rows in it.
TableRows = tuple[StoredTable, Sequence[int]]
FileRows = tuple[bytes, Sequence[int]]
Entries = list[dict[str, Any]]
Pick = Callable[[FileRows], Entries]


@dataclass(frozen=True)
class SearchResult:
    """What one dataset has of the person."""

    row_count: int
    is_searched: bool  # It has one of the headers.
    rows: list[int]
    cells: list[dict[str, Any]]  # those rows
    own_texts: set[str]  # text in those rows and in no other
    # The id as it is written under the headers, in any letter case.
    spellings: set[str]
    # Headers under which another row has the id, or has it but for its case or leading zeros.
    elsewhere: list[str]
    similar: list[str]


def find_person(
    inputs: tuple[Mapping[str, StoredTable], PersonRequest, bool], progress: Progress
) -> dict[str, SearchResult]:
    """The last of the inputs says whether the letters' case must match too."""
    tables, request, is_cased = inputs
    return {id: _find(stored.open(), request, is_cased) for id, stored in tables.items()}


def _find(table: "Table", request: PersonRequest, is_cased: bool) -> SearchResult:
    rough, key = rough_key(request.id), id_key(request.id, is_cased=is_cased)
    # Every header that could be meant is searched, where the matcher would pick one or none.
    wanted = set(map(loose_key, request.columns))
    named = [name for name in table.names if loose_key(name) in wanted]
    matches, similar, spellings = {}, [], set[str]()
    for name in id_columns(table.columns, wanted):
        labels = table.labels(name)
        alike = [
            each for each in labels.drop_nulls().unique().to_list() if rough_key(each) == rough
        ]
        if same := [label for label in alike if id_key(label, is_cased=is_cased) == key]:
            matches[name] = holding(labels, same)
        if name in named:
            spellings |= {cased_key(s) for s in alike if match_key(s) == match_key(request.id)}
        if name in named and len(same) < len(alike):
            similar.append(name)
    theirs = np.zeros(table.row_count, dtype=np.bool_)
    for name in matches.keys() & named:
        theirs |= matches[name]
    rows = np.flatnonzero(theirs).tolist()
    return SearchResult(
        row_count=table.row_count,
        is_searched=bool(named),
        rows=rows,
        cells=table.take(rows).rows_as_typed() if rows else [],
        own_texts=own_texts(table, rows) if rows else set(),
        spellings=spellings,
        elsewhere=[name for name, match in matches.items() if (match & ~theirs).any()],
        similar=similar,
    )


def table_without(inputs: TableRows, progress: Progress) -> StoredTable:
    stored, rows = inputs
    return without_rows(stored, stored.open(), rows)


def predictions_without(inputs: FileRows, progress: Progress) -> tuple[bytes, dict[str, int]]:
    """A batch's other predictions, and the counts in its job's result as they then stand."""
    predictions, rows = from_parquet(inputs[0]), inputs[1]
    rest = predictions[np.delete(np.arange(len(predictions)), rows)]
    return to_parquet(rest), count_rows(rest)


def pick_from_each(files: Sequence[tuple[Pick, FileRows]], progress: Progress) -> list[Entries]:
    """An empty file, such as a forecast's held-out rows, has no entries."""
    return [pick(file) if file[0] else [] for pick, file in files]


def predictions_of(inputs: FileRows) -> Entries:
    from app.predictors.inference.scoring import in_words

    return in_words(from_parquet(inputs[0])[list(inputs[1])]).to_dicts()


def held_out_without(inputs: FileRows, progress: Progress) -> bytes:
    """A version's held-out predictions, none of them for these rows, with `row` closed up."""
    held_out = from_parquet(inputs[0])
    before = np.searchsorted(inputs[1], held_out["row"].to_numpy())
    return to_parquet(held_out.with_columns(held_out["row"] - before))


def held_out_of(inputs: FileRows) -> Entries:
    held_out = from_parquet(inputs[0])
    return held_out.filter(held_out["row"].is_in(inputs[1])).sort("row").drop("row").to_dicts()
