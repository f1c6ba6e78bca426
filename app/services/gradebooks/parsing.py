"""Datasets from a bundle, and from another dataset. polars is loaded only when one is made."""

from dataclasses import replace
from pathlib import Path

from app.infra.database.records import now
from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.services.datasets.records import DatasetRecord
from app.services.datasets.stored import StoredTable
from app.services.gradebooks.names import STANDING, TO_PREDICT
from app.services.gradebooks.options import GradebookOptions


def parse_bundle(path: Path, settings: Settings, options: GradebookOptions) -> StoredTable:
    from app.services.gradebooks.building.dataset import build_table
    from app.services.gradebooks.building.scope import choose_scope
    from app.services.gradebooks.bundle import read_bundle

    book = read_bundle(path, settings, demographics=options.demographics)
    scope = choose_scope(book, options)
    return StoredTable.of(build_table(book, scope, options, settings, now().date()))


def check_is_gradebook(dataset: DatasetRecord) -> None:
    if (dataset.source or {}).get("container") != "oneroster":
        raise InvalidInputError("not_oneroster", dataset=dataset.id)


def rows_to_predict(stored: StoredTable) -> StoredTable:
    table = stored.open()
    waiting = table.take(table.frame[STANDING] == TO_PREDICT)
    if not waiting.row_count:
        raise InvalidInputError("nothing_to_predict")
    return StoredTable.of(replace(waiting, notices=[], source=stored.source))
