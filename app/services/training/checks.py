"""What can be known about a training request from the datasets' profiles, before it is queued."""

from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.predictors.forecasts.spec import ForecastSpec, check_forecast
from app.predictors.training.planning import check_training
from app.services.datasets.records import DatasetRecord
from app.services.datasets.service import columns_of, get_dataset
from app.services.registry.aliases import PRODUCTION, check_question
from app.services.registry.questions import Question
from app.services.registry.records import VersionRecord
from app.services.registry.versions import get_version
from app.services.training.inheritance import inherit
from app.services.training.resolution import resolve, respellings
from app.services.training.schemas import TrainingRequest
from app.tables.columns import Column, renamed_columns
from app.tables.headers import find_column, renames_for


def check_request(db: Session, request: TrainingRequest, settings: Settings) -> TrainingRequest:
    """Gives the request with whatever it takes from `like` written out."""
    if request.like is not None:
        request = _like(db, request, get_version(db, request.model, request.like))
    datasets = [get_dataset(db, dataset_id) for dataset_id in request.dataset_ids]
    future = get_dataset(db, request.for_dataset) if request.for_dataset else None
    _check_stack(datasets, settings)
    headers = _headers(datasets if future is None else [*datasets, future])
    for header in request.columns:
        find_column(headers, header)
    profiles = [_renamed(dataset, request.columns) for dataset in datasets]
    spelt = [[column.name for column in columns] for columns in profiles]
    every = {
        (name := changes.get(column.name, column.name)): column.model_copy(update={"name": name})
        for columns, changes in zip(profiles, respellings(request, spelt, settings), strict=True)
        for column in columns
    }
    rows = datasets[-1].row_count
    spec, coding = resolve(request, list(every.values()), rows, settings)
    if len(datasets) > 1:
        # The rest depends on the stacked table's profile, which only the job has.
        find_column(every, spec.target)
        return request
    if isinstance(spec, ForecastSpec):
        answer = {"task": "forecast", "target": check_forecast(spec, profiles[0], rows).target}
    else:
        future_columns = _renamed(future, request.columns) if future else None
        plan = check_training(spec, profiles[0], rows, future_columns, coding)
        answer = {"task": plan.task, "target": plan.target.name}
    if request.promote and not request.force:
        question = Question.of(
            {"pass_mark": getattr(spec, "pass_mark", None), **answer}, dict(request)
        )
        check_question(db, request.model, PRODUCTION, question)
    return request


def _like(db: Session, request: TrainingRequest, version: VersionRecord) -> TrainingRequest:
    ids = request.dataset_ids or version.dataset_ids
    return inherit(request, version, [columns_of(get_dataset(db, id)) for id in ids])


def _headers(datasets: Sequence[DatasetRecord]) -> list[str]:
    return list(dict.fromkeys(c["name"] for dataset in datasets for c in dataset.columns))


def _renamed(dataset: DatasetRecord, mapping: Mapping[str, str]) -> list[Column]:
    renames = renames_for(_headers([dataset]), mapping)
    return list(renamed_columns(columns_of(dataset), renames).values())


def _check_stack(datasets: Sequence[DatasetRecord], settings: Settings) -> None:
    if len({dataset.id for dataset in datasets}) < len(datasets):
        raise InvalidInputError("duplicate_dataset")
    rows = sum(dataset.row_count for dataset in datasets)
    cells = rows * len(_headers(datasets))
    if len(datasets) > 1 and (rows > settings.max_rows or cells > settings.max_cells):
        raise InvalidInputError(
            "table_too_large",
            rows=rows,
            cells=cells,
            max_rows=settings.max_rows,
            max_cells=settings.max_cells,
        )
