"""The user's own rows with their predictions, as CSV, XLSX or JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

import msgspec
import numpy as np
import polars as pl

from app.engine.arrays import IntArray
from app.infra.errors import InvalidInputError
from app.infra.messages.message import as_cells
from app.predictors.inference.scoring import PROBABILITY, TOP_REASONS, in_words
from app.services.batches.results import Selection, Span, SpooledBatch
from app.services.batches.schemas import ScoredRow
from app.services.datasets.stored import from_parquet
from app.tables.keys import match_key
from app.tables.table import Table
from app.tables.writing import Block
from app.tables.writing.delimited import write_csv
from app.tables.writing.xlsx import write_xlsx

# Rows are gathered from the dataset's parts in large runs, and written in smaller ones, by how
# much memory a cell takes on its way into each format.
GATHERED_CELLS = 4_000_000
WRITTEN_CELLS = {"json": 250_000, "xlsx": 500_000, "csv": 4_000_000}

# A run of the user's rows, and their predictions.
Scored = tuple[Table, pl.DataFrame]


def write_result(
    file: IO[bytes], blobs: IO[bytes], batch: SpooledBatch, selection: Selection
) -> None:
    predictions = _read(blobs, batch.predictions)
    order = pl.int_range(predictions.height, eager=True)
    if selection.order == "risk":
        order = _by_risk(predictions, selection.risk_class or batch.positive_class)
    chosen = order.slice(selection.offset, selection.limit).to_numpy().astype(np.int64)
    runs = _runs(blobs, batch, predictions, chosen, WRITTEN_CELLS[selection.format])
    if selection.format == "json":
        return _write_json(file, runs, batch, total=len(order))
    names = _added_names([column.name for column in batch.columns], predictions.columns)
    messages = pl.col("warnings").list.eval(pl.element().struct.field("message")).list.join(" ")
    blocks = (
        Block(table.frame.hstack(added.with_columns(messages).rename(names)), table.unread)
        for table, added in runs
    )
    if selection.format == "csv":
        return write_csv(file, blocks)
    return write_xlsx(file, blocks, len(chosen), estimates=names.values())


def _runs(
    blobs: IO[bytes], batch: SpooledBatch, predictions: pl.DataFrame, chosen: IntArray, cells: int
) -> Iterator[Scored]:
    """The chosen rows in their order. There is always one run, if only for its headers."""
    width = len(batch.columns) + predictions.width
    large, small = max(1, GATHERED_CELLS // width), max(1, cells // width)
    for start in range(0, len(chosen) or 1, large):
        rows = chosen[start : start + large]
        ascending = np.sort(rows)
        stored, places = _gather(blobs, batch.parts, ascending), np.searchsorted(ascending, rows)
        for at in range(0, len(rows) or 1, small):
            table = Table.from_stored(stored[places[at : at + small]], batch.columns)
            yield table, in_words(predictions[rows[at : at + small]])


def _gather(blobs: IO[bytes], parts: Mapping[int, Span], ascending: IntArray) -> pl.DataFrame:
    by_part = np.split(ascending, np.searchsorted(ascending, list(parts)[1:]))
    pieces = [
        _read(blobs, span)[rows - first]
        for (first, span), rows in zip(parts.items(), by_part, strict=True)
        if len(rows)
    ]
    return pl.concat(pieces, rechunk=True) if pieces else _read(blobs, parts[min(parts)]).clear()


def _read(blobs: IO[bytes], span: Span) -> pl.DataFrame:
    blobs.seek(span[0])
    return from_parquet(blobs.read(span[1]))


def _write_json(file: IO[bytes], runs: Iterable[Scored], batch: SpooledBatch, total: int) -> None:
    head = {"model": batch.model, "version": batch.version, "total": total, "items": []}
    file.write(msgspec.json.encode(head).removesuffix(b"]}"))
    for index, (table, predictions) in enumerate(runs):
        items = msgspec.json.encode([*_items(table, predictions, batch.id_header)])
        file.write(b"," * bool(index) + items[1:-1])
    file.write(b"]}")


def _by_risk(predictions: pl.DataFrame, label: str | None) -> pl.Series:
    """Lowest values first, or the likeliest to be in the class. Rows with errors come last."""
    columns = {
        match_key(n.removeprefix(PROBABILITY)): n for n in predictions.columns if PROBABILITY in n
    }
    if not columns:
        risk = -predictions["value"]
    elif label is not None and match_key(label) in columns:
        risk = predictions[columns[match_key(label)]]
    else:
        classes = as_cells(name.removeprefix(PROBABILITY) for name in columns.values())
        raise InvalidInputError("unknown_class.risk", classes=classes)
    ranked = risk.to_frame("risk").with_row_index()
    return ranked.sort("risk", descending=True, nulls_last=True, maintain_order=True)["index"]


def _added_names(own: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """Headers for the predictions' columns that the user's own don't have."""
    taken, prefix = set(map(match_key, own)), ""
    while any(match_key(prefix + name) in taken for name in added):
        prefix += "predicted_"
    return {name: prefix + name for name in added}


def _items(table: Table, predictions: pl.DataFrame, id_header: str | None) -> Iterator[ScoredRow]:
    rows = table.rows_as_typed()
    ids = table.labels(id_header) if id_header else [None] * len(rows)
    for row, label, cells in zip(rows, ids, predictions.iter_rows(named=True), strict=True):
        item: ScoredRow = {"row": row, "value": cells["value"]}
        if label is not None:
            item["id"] = label
        if cells["error"] is None:
            _add_prediction(item, cells)
        else:
            item["error"] = cells["error"]
        yield item


def _add_prediction(item: ScoredRow, cells: dict[str, Any]) -> None:
    if "low" not in cells:
        item["probabilities"] = {
            name.removeprefix(PROBABILITY): cell
            for name, cell in cells.items()
            if name.startswith(PROBABILITY)
        }
    elif cells["low"] is None:
        item["interval"] = None
    else:
        item["interval"] = {"low": cells["low"], "high": cells["high"]}
    if cells["warnings"]:
        item["warnings"] = cells["warnings"]
    if "reason_1" in cells:
        item["reasons"] = [
            {"column": cells[f"reason_{place}"], "amount": cells[f"reason_{place}_amount"]}
            for place in range(1, TOP_REASONS + 1)
            if f"reason_{place}" in cells
        ]
