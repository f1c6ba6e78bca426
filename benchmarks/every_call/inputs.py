"""Synthetic inputs, and records copied straight into the database."""

import io
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.infra.database.connection import Database
from app.infra.database.records import Record, new_id
from app.infra.database.scope import DEFAULT_WORKSPACE, every_workspace
from app.services.datasets.records import DatasetBlobRecord, DatasetRecord, LineageRecord
from app.services.events.records import EventRecord
from app.services.jobs.records import JobRecord
from app.services.registry.records import ModelRecord, VersionBlobRecord, VersionRecord

NUMBERS, LEVELS, BLANK_SHARE = 10, (2, 3, 6, 12), 0.04
FEATURES = [f"measure_{n}" for n in range(NUMBERS)] + [f"group_of_{n}" for n in LEVELS]


def people(rows: int, seed: int = 0) -> pl.DataFrame:
    """An id, `FEATURES` with blanks, and an `outcome` that bends and interacts."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, NUMBERS)) + 0.5 * rng.normal(size=(rows, 1))
    groups = [rng.integers(count, size=rows) for count in LEVELS]
    signal = 6 * x[:, 0] + 5 * np.tanh(2 * x[:, 1]) + 3 * x[:, 2] * groups[0] + np.sin(groups[3])
    cells = [*(50 + 10 * x).round(1).T, *(np.char.add("level ", g.astype(str)) for g in groups)]
    features = {
        name: pl.Series(values).scatter(np.flatnonzero(rng.random(rows) < BLANK_SHARE), None)
        for name, values in zip(FEATURES, cells, strict=True)
    }
    ids = [f"P{seed}-{row:06}" for row in range(rows)]
    outcome = (60 + signal + rng.normal(0, 4, rows)).round(1)
    return pl.DataFrame({"person": ids, **features, "outcome": outcome})


def as_csv(table: pl.DataFrame) -> bytes:
    return table.write_csv().encode()


def as_xlsx(table: pl.DataFrame) -> bytes:
    table.write_excel(buffer := io.BytesIO())
    return buffer.getvalue()


def series(count: int, length: int = 20) -> list[list[float]]:
    rng = np.random.default_rng(0)
    steps = rng.normal(0.02, 0.03, (count, length))
    return list((rng.uniform(100, 900, (count, 1)) * np.exp(steps.cumsum(1))).round(1).tolist())


def crowd(database: Database, model: str, dataset_id: str, count: int) -> None:
    """Copy a model's only version and its job up to `count`, and a dataset a tenth as often.

    There are also a tenth as many other models, and ten times as many audit entries.
    """
    with every_workspace(), database.write() as db:
        [version] = _stored(db, VersionRecord, model=model)
        [job] = _stored(db, JobRecord, id=version["job_id"])
        [use] = _stored(db, LineageRecord, model=model)
        [dataset] = _stored(db, DatasetRecord, id=dataset_id)
        blobs = _stored(db, DatasetBlobRecord, owner=dataset["id"])
        version_blobs = _stored(db, VersionBlobRecord, owner=version["id"])
        events = [{f: e[f] for f in e if f != "id"} for e in _stored(db, EventRecord)]

        others = [f"{model}-{number}" for number in range(count // 10)]
        places = [(model, number) for number in range(2, count + 1)] + [(m, 1) for m in others]
        versions = [version | {"id": new_id(), "model": m, "number": n} for m, n in places]
        datasets = [new_id() for _ in others]
        db.get_one(ModelRecord, (DEFAULT_WORKSPACE, model)).last_number = count
        copies: dict[type[Record], list[dict[str, Any]]] = {
            ModelRecord: [
                {"workspace": DEFAULT_WORKSPACE, "name": name, "last_number": 1} for name in others
            ],
            VersionRecord: versions,
            VersionBlobRecord: [b | {"owner": v["id"]} for v in versions for b in version_blobs],
            LineageRecord: [use | {"model": m, "version": n} for m, n in places],
            JobRecord: [job | {"id": new_id()} for _ in range(count)],
            DatasetRecord: [dataset | {"id": id} for id in datasets],
            DatasetBlobRecord: [blob | {"owner": id} for id in datasets for blob in blobs],
            EventRecord: [events[n % len(events)] for n in range(10 * count)],
        }
        for record, rows in copies.items():
            db.execute(insert(record), rows)


def _stored(db: Session, record: type[Record], **filters: object) -> list[dict[str, Any]]:
    return [
        dict(row) for row in db.execute(select(record.__table__).filter_by(**filters)).mappings()
    ]
