"""The user's own rows with their predictions, as CSV, XLSX or JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import as_cells
from app.predictors.inference.scoring import PROBABILITY, TOP_REASONS, in_words
from app.services.batches.results import Selection, StoredBatch
from app.services.batches.schemas import ScoredRow
from app.services.datasets.stored import from_parquet
from app.tables.keys import match_key
from app.tables.table import Table
from app.tables.writing import write_csv, write_xlsx


def write_result(batch: StoredBatch, selection: Selection) -> bytes:
    table, predictions = batch.table.open(), from_parquet(batch.predictions)
    order = pl.int_range(predictions.height, eager=True)
    if selection.order == "risk":
        order = _by_risk(predictions, selection.risk_class or batch.positive_class)
    chosen = order.slice(selection.offset, selection.limit)
    if selection.order != "input" or len(chosen) < len(order):
        table, predictions = table.take(chosen - batch.first_row), predictions[chosen]
    predictions = in_words(predictions)
    if selection.format == "json":
        head = {"model": batch.model, "version": batch.version, "total": len(order)}
        return msgspec.json.encode(
            {**head, "items": [*_items(table, predictions, batch.id_header)]}
        )
    added = _added_columns(table, predictions)
    frame = table.frame.hstack(added)
    if selection.format == "csv":
        return write_csv(frame, table.unread)
    return write_xlsx(frame, table.unread, estimates=[column.name for column in added])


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


def _added_columns(table: Table, predictions: pl.DataFrame) -> list[pl.Series]:
    """The predictions' columns, under headers that the user's own don't have."""
    messages = pl.col("warnings").list.eval(pl.element().struct.field("message")).list.join(" ")
    added = predictions.with_columns(messages)
    taken, prefix = set(map(match_key, table.names)), ""
    while any(match_key(prefix + name) in taken for name in added.columns):
        prefix += "predicted_"
    return [column.alias(prefix + column.name) for column in added]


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
