"""Synthetic students, the steps that the tests share, and a search of all that is stored."""

import io
import uuid
import zipfile

import numpy as np
import polars as pl
import sqlalchemy as sa

from app.services.registry.records import HELD_OUT, VersionBlobRecord
from app.services.registry.versions import get_version
from tests.deployment import ok

ROW = {"homework": 80, "midterm": 71}


def new_id():
    """Random, so that compression finds no repeat in it and it can be seen in a file's bytes."""
    return f"S{uuid.uuid4().hex[:14]}"


def cohort(count=30, seed=0, header="student_id"):
    rng = np.random.default_rng(seed)
    return [
        {
            header: new_id(),
            "homework": homework,
            "midterm": midterm,
            "final": round(0.3 * homework + 0.6 * midterm + rng.normal(0, 4), 1),
        }
        for homework, midterm in rng.integers(40, 100, size=(count, 2)).tolist()
    ]


def send_erasure(api, person, columns=("student_id",), headers=None, **fields):
    body = {"person": person, "columns": list(columns), **fields}
    return api.post("/v1/erasures", json=body, headers=headers)


def erase(api, *arguments, **fields):
    """The report."""
    job = api.finish(send_erasure(api, *arguments, **fields))
    assert job["status"] == "succeeded", job
    return job["result"]


def export(api, person, columns=("student_id",)):
    return ok(api.post("/v1/erasures/export", json={"person": person, "columns": list(columns)}))


def send_batch(api, model, dataset):
    return api.post(f"/v1/models/{model}/batch-predictions", json={"dataset": dataset})


def result_of(api, batch):
    return ok(api.get(f"/v1/jobs/{batch['id']}/result"))["items"]


def rows_of(api, dataset):
    return ok(api.get(f"/v1/datasets/{dataset}/rows"))["items"]


def held_out(api, model, number):
    with api.deployment.database().read() as db:
        version = get_version(db, model, str(number))
        return pl.read_parquet(VersionBlobRecord.read(db, version.id, HELD_OUT))


def outcomes(report):
    return [(each["version"], each["outcome"], each["new_version"]) for each in report["versions"]]


def codes(report):
    return {notice["code"] for notice in report["notices"]}


def tables_with(api, text):
    """The database's tables, the queue's too, in which a decoded value holds the text."""
    database, found = api.deployment.database(), set()
    with database.read() as db:
        inspector = sa.inspect(db.connection())
        for schema in set(inspector.get_schema_names()) - {"information_schema"}:
            for table in inspector.get_table_names(schema):
                rows = db.execute(sa.text(f'SELECT * FROM "{schema}"."{table}"'))
                if any(text.lower() in _decoded(value).lower() for row in rows for value in row):
                    found.add(table)
    database.close()
    return found


def _decoded(value):
    if not isinstance(value, bytes):
        return str(value)
    if value.startswith(b"PAR1"):
        return str(pl.read_parquet(value).to_dicts())
    if value.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(value)) as archive:
            value = b"".join(map(archive.read, archive.namelist()))
    # NumPy stores text as UTF-32.
    return value.replace(b"\0", b"").decode(errors="ignore")


def files_with(api, text):
    """The names of the data directory's files and the logs whose bytes hold the text."""
    files = [path for path in api.deployment.folder.rglob("*") if path.is_file()]
    return {path.name for path in files if text.lower().encode() in path.read_bytes().lower()}
