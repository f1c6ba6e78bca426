"""Store messages as ids and facts, and give columns the format of their numbers.

A sentence that was stored keeps its words: it becomes the message `CODE.released`, whose parts are
its plain text, the options that it names and the cells that it quotes.
"""

import ast
import io
import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

CHUNK_BYTES = 4 * 1024 * 1024
LONGEST_CELL = 40
# A name between backticks, or text that Python's `repr` quoted.
MARKED = re.compile(r"""(`\w+`|(?<![\w'])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w))""")


def upgrade() -> None:
    headers = {}
    for id, columns, notices in _rows("datasets", "columns", "notices"):
        headers[id] = {column["name"] for column in columns}
        columns = [column | _number_format(column["name"], notices) for column in columns]
        _update("datasets", id, columns=columns, notices=_converted(notices, headers[id]))

    for id, request, report in _rows("versions", "request", "report"):
        ids = [request["dataset"]] if isinstance(request["dataset"], str) else request["dataset"]
        names = {report["target"], *(each["name"] for each in report.get("features", []))}
        names.update(request.get("columns", {}).values(), *(headers.get(id, ()) for id in ids))
        worded = {key: report[key] for key in ("notices", "excluded") if key in report}
        _update("versions", id, report=report | _converted(worded, names))

    # A job's dataset may be gone, so whatever it quotes and could be a cell is taken for one.
    long_names = {name for own in headers.values() for name in own if len(name) > LONGEST_CELL}
    for id, result, error in _rows("jobs", "result", "error"):
        if error is not None:
            error["detail"] = _message(error["code"], error["detail"], long_names)
        _update("jobs", id, result=_converted(result, long_names), error=error)

    for id, attempts in _rows("webhook_deliveries", "attempts"):
        for attempt in attempts:
            attempt["error"] = attempt["error"] and _message("delivery", attempt["error"], ())
        _update("webhook_deliveries", id, attempts=attempts)

    for job_id in op.get_bind().scalars(sa.text("SELECT job_id FROM batches")).all():
        _convert_predictions(job_id, long_names)


def _number_format(name: str, notices: list[dict[str, str]]) -> dict[str, str]:
    """As far as the upload's notices told it. The rest stays unknown."""
    fields = {"unit_dropped": "unit", "decimal_assumed": "decimal"}
    opening = f"Column {name!r} "
    return {
        fields[each["code"]]: each["message"].removeprefix(opening).split("'")[1]
        for each in notices
        if each["code"] in fields and each["message"].startswith(opening)
    }


def _message(code: str, sentence: str, headers: Collection[str]) -> dict[str, Any]:
    def part(text: str) -> object:
        if text.startswith("`"):
            return {"message_id": "subject.field", "facts": {"name": text[1:-1]}}
        with suppress(SyntaxError, ValueError):
            if repr(cell := ast.literal_eval(text)) == text and cell not in headers:
                return {"cell": [cell]}
        return text

    pieces = MARKED.split(sentence)
    parts = [part(piece) if index % 2 else piece for index, piece in enumerate(pieces) if piece]
    return {"message_id": f"{code}.released", "facts": {"parts": parts}}


def _converted(document: Any, headers: Collection[str]) -> Any:
    """A notice becomes a message, and so does the text of a `reason` or a `detail`."""
    if isinstance(document, list):
        return [_converted(each, headers) for each in document]
    if not isinstance(document, dict):
        return document
    if document.keys() == {"code", "message"}:
        return _message(document["code"], document["message"], headers)
    return {
        key: _message(document.get("code", "not_retrained"), value, headers)
        if key in ("reason", "detail") and isinstance(value, str)
        else _converted(value, headers)
        for key, value in document.items()
    }


def _convert_predictions(job_id: str, headers: Collection[str]) -> None:
    """A batch's warnings and errors are in its Parquet file. They become messages as JSON text."""
    import polars as pl

    blobs = sa.table("batch_blobs", *map(sa.column, ("owner", "name", "position", "data")))
    own, db = blobs.c.owner == job_id, op.get_bind()
    chunks = db.scalars(sa.select(blobs.c.data).where(own).order_by(blobs.c.position))
    frame = pl.read_parquet(b"".join(chunks))

    def stored(code: str, sentence: str) -> str:
        return json.dumps(_message(code, sentence, headers))

    distinct = frame["warnings"].explode().drop_nulls().unique()
    warnings = {each["message"]: stored(each["code"], each["message"]) for each in distinct}
    errors = {each: stored("invalid_value", each) for each in frame["error"].drop_nulls().unique()}
    texts = pl.col("warnings").list.eval(pl.element().struct.field("message").replace(warnings))
    buffer = io.BytesIO()
    frame.with_columns(texts, pl.col("error").replace(errors)).write_parquet(
        buffer, compression="lz4"
    )
    data = buffer.getvalue()
    db.execute(sa.delete(blobs).where(own))
    for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        chunk = {"position": position, "data": data[start : start + CHUNK_BYTES]}
        db.execute(sa.insert(blobs).values(owner=job_id, name="predictions", **chunk))


def _table(name: str, *documents: str) -> sa.TableClause:
    columns = (sa.column(each, sa.JSON(none_as_null=True)) for each in documents)
    return sa.table(name, sa.column("id"), *columns)


def _rows(name: str, *documents: str) -> Any:
    """One at a time, since a district's reports may not all fit in memory."""
    table, db = _table(name, *documents), op.get_bind()
    for id in db.scalars(sa.select(table.c.id)).all():
        yield db.execute(sa.select(table).where(table.c.id == id)).one()


def _update(name: str, id: str, **documents: object) -> None:
    table = _table(name, *documents)
    op.get_bind().execute(sa.update(table).where(table.c.id == id).values(documents))
