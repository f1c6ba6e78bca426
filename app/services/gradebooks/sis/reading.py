"""A SIS's collections as the same tables that a bundle gives."""

import json
from collections.abc import Mapping, Sequence

import polars as pl

from app.engine.estimators.contract import Progress
from app.infra.errors import ScorecastError
from app.infra.messages.message import Message
from app.services.gradebooks.gradebook import LAYOUTS, Source, empty_table, typed
from app.services.gradebooks.sis.client import Sis
from app.services.gradebooks.sis.paging import Record, read_all

# Names, contact details and birth dates need not even leave the SIS.
_PERSONAL = ("users", "demographics")
_NOT_OFFERED = (403, 404, 405, 501)


def read_table(
    sis: Sis, table: str, *, of_class: str | None = None, extra: Mapping[str, Source] | None = None
) -> pl.DataFrame:
    sources = LAYOUTS[table].columns | dict(extra or {})
    keys = {name: source.keys or source.headers for name, source in sources.items()}
    extras = {"sort": "sourcedId"}
    if table in _PERSONAL:
        extras["fields"] = ",".join(names[0] for names in keys.values())
    schema = dict.fromkeys(sources, pl.String)

    def keep(records: list[Record]) -> pl.DataFrame:
        cells = {name: [_cell(record, keys[name]) for record in records] for name in sources}
        return pl.DataFrame(cells, schema)

    pages = read_all(sis, sis.address(table, of_class=of_class), table, keep, extras)
    texts = pl.concat([keep([]), *pages], rechunk=True)
    return typed(texts, sources, Message("place.sis", table=table))


def read_tables(sis: Sis, tables: Sequence[str]) -> dict[str, pl.DataFrame]:
    """A table that a bundle may lack may also be one that a SIS does not offer."""
    book = {}
    for table in tables:
        try:
            book[table] = read_table(sis, table)
        except ScorecastError as error:
            if LAYOUTS[table].required or not _is_not_offered(error):
                raise
            book[table] = empty_table(table)
    return book


def read_class_results(
    sis: Sis, classes: Sequence[str], progress: Progress, extra: Mapping[str, Source] | None = None
) -> pl.DataFrame:
    """At least these classes' results. A short list is less likely to change while it is read."""
    parts = []
    for done, class_id in enumerate(classes):
        progress(done / len(classes))
        try:
            parts.append(read_table(sis, "results", of_class=class_id, extra=extra))
        except ScorecastError as error:
            if not _is_not_offered(error):
                raise
            return read_table(sis, "results", extra=extra)
    return pl.concat(parts, rechunk=True)


def _is_not_offered(error: ScorecastError) -> bool:
    return error.facts.get("sis_status") in _NOT_OFFERED


def _cell(record: Record, keys: Sequence[str]) -> str | None:
    for key in keys:
        if (value := record.get(key)) is not None:
            return _text(value)
    return None


def _text(value: object) -> str:
    """A value as a CSV file would hold it, with a reference as its sourcedId."""
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, and a table can't.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return _text(value.get("sourcedId"))
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return "" if value is None else json.dumps(value)
