import io
import json

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from app.infra.settings import Settings
from app.services.batches import sheets
from app.services.batches.results import Selection, SpooledBatch
from app.services.datasets.stored import to_parquet
from app.tables import table as tables
from app.tables.options import ReadOptions
from app.tables.reading import read_rows

COUNT = 97
VALUES = np.random.default_rng(0).permutation(COUNT) + 0.5


def write(selection):
    rows = [{"id": f"S{n}", "mark": "absent" if n % 9 == 4 else n} for n in range(COUNT)]
    table, blobs = read_rows(rows, ReadOptions(), Settings()), io.BytesIO()
    nothing = {"warnings": pl.lit(None, pl.List(pl.String)), "error": pl.lit(None, pl.String)}
    predictions = pl.DataFrame(dict.fromkeys(("value", "low", "high"), VALUES))

    def span(data):
        return blobs.tell(), blobs.write(data)

    parts = {start: span(part) for start, part in table.to_parts()}
    assert len(parts) > 5
    stored = span(to_parquet(predictions.with_columns(**nothing)))
    batch = SpooledBatch("maths", 1, "id", None, table.columns, parts, stored)
    sheets.write_result(file := io.BytesIO(), blobs, batch, selection)
    return file.getvalue()


def read(content, format):
    if format == "json":
        return [[*item["row"].values(), item["value"]] for item in json.loads(content)["items"]]
    if format == "csv":
        return [row[:3] for row in pl.read_csv(content, infer_schema=False).rows()]
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0)
    return [row[:3] for row in sheet.to_python()[1:]]


@pytest.mark.parametrize("format", ["json", "csv", "xlsx"])
@pytest.mark.parametrize("order", ["input", "risk"])
@pytest.mark.parametrize(("offset", "limit"), [(0, None), (31, 50), (COUNT, 5)])
def test_rows_keep_their_predictions_across_parts_and_blocks(
    monkeypatch, format, order, offset, limit
):
    monkeypatch.setattr(tables, "PART_BYTES", 200)
    monkeypatch.setattr(sheets, "GATHERED_CELLS", 7 * 40)
    monkeypatch.setitem(sheets.WRITTEN_CELLS, format, 7 * 15)

    written = read(write(Selection(format, order, None, offset, limit)), format)

    places = np.argsort(VALUES) if order == "risk" else np.arange(COUNT)
    assert [(id, mark if mark == "absent" else int(mark), float(v)) for id, mark, v in written] == [
        (f"S{n}", "absent" if n % 9 == 4 else n, VALUES[n]) for n in places[offset:][:limit]
    ]
