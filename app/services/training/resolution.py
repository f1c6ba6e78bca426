"""A request and its recipe, resolved into the spec of one kind of model."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import ValidationError

from app.engine.ensemble import AUTO
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.infra.web.problems import invalid_fields
from app.predictors.forecasts.spec import ForecastSpec
from app.predictors.inputs.coding import Coding
from app.predictors.training.spec import TrainingSpec
from app.services.recipes.library import faithful_params, get_recipe
from app.services.recipes.recipe import Recipe
from app.services.training.schemas import TrainingRequest
from app.tables.columns import Column
from app.tables.headers import find_column

Spec = TrainingSpec | ForecastSpec

_FORECAST_FIELDS = ForecastSpec.model_fields.keys() - TrainingSpec.model_fields.keys()
_MODEL_FIELDS = {*ForecastSpec.model_fields, *TrainingSpec.model_fields}


def resolve(
    request: TrainingRequest, columns: Sequence[Column], row_count: int, settings: Settings
) -> tuple[Spec, Coding | None]:
    """The request's own fields come first, then the paper's params, then the recipe's fields."""
    recipe = get_recipe(request.recipe, settings) if request.recipe else None
    given = request.model_dump(include=_MODEL_FIELDS, exclude_unset=True, exclude_none=True)
    fields: dict[str, Any] = (recipe.request if recipe else {}) | given
    if "pass_mark" in given and "task" not in given and fields.get("task") == "regression":
        # The request turns the recipe's score into pass and fail.
        del fields["task"]
    algorithm = fields.get("algorithm", AUTO)
    if recipe and algorithm != recipe.request.get("algorithm", AUTO):
        # The recipe's params are for the recipe's algorithm.
        fields["params"] = request.params
    if request.faithful:
        fields["params"] = faithful_params(algorithm, recipe, settings) | request.params
    is_forecast = _is_forecast(request, fields, columns, row_count)
    if recipe:
        headers = [column.name for column in columns]
        fields = _recipe_columns(recipe, headers, fields, is_forecast) | fields
    try:
        if is_forecast:
            return _forecast_spec(request, fields), None
        _refuse(fields.keys() & _FORECAST_FIELDS, "conflicting_options.only_forecast")
        return TrainingSpec.model_validate(fields), recipe.coding() if recipe else None
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def respellings(
    request: TrainingRequest, datasets: Sequence[Sequence[str]], settings: Settings
) -> list[dict[str, str]]:
    """For each dataset's headers, the renames that spell a recipe's columns as the first does."""
    renames: list[dict[str, str]] = [{} for _ in datasets]
    if request.recipe and len(datasets) > 1:
        for column in get_recipe(request.recipe, settings).columns():
            first = None
            for headers, changes in zip(datasets, renames, strict=True):
                if header := column.find(headers):
                    changes[header] = first = first or header
    return renames


def _is_forecast(
    request: TrainingRequest, fields: dict[str, Any], columns: Sequence[Column], row_count: int
) -> bool:
    if "task" in fields:
        return bool(fields["task"] == "forecast")
    algorithm = fields.get("algorithm", AUTO)
    if algorithm in FORECAST_PARAMS.keys() - {AUTO} or fields.keys() & _FORECAST_FIELDS:
        return True
    is_timed = fields.keys() >= {"time_column", "target"}
    if not is_timed or algorithm != AUTO or _not_for_forecasts(request, fields):
        return False
    by_name = {column.name: column for column in columns}
    time, target = (find_column(by_name, fields[name]) for name in ("time_column", "target"))
    return _is_series(by_name.pop(time), by_name.pop(target, None), by_name.values(), row_count)


def _is_series(time: Column, target: Column | None, rest: Iterable[Column], row_count: int) -> bool:
    """Unlike samples or students, who have marks of their own, and an id or a shared time."""
    types = [column.type for column in rest]
    is_shared = time.distinct < row_count - time.missing
    has_cases = types.count("number") > (0 if is_shared else 1) and (is_shared or "id" in types)
    return (target is None or target.type == "number") and not has_cases


def _recipe_columns(
    recipe: Recipe, headers: Sequence[str], fields: dict[str, Any], is_forecast: bool
) -> dict[str, str]:
    """The headers that the recipe's target and row label go by, unless `fields` names them."""
    found = {}
    role = "time_column" if is_forecast else "id_column"
    if role not in fields and recipe.row_label and (label := recipe.row_label.find(headers)):
        found[role] = label
    if "target" in fields:
        return found
    if (target := recipe.target.find(headers)) is None:
        names = [recipe.target.name, *recipe.target.headers]
        raise InvalidInputError("unknown_column.recipe_target", names=names)
    return found | {"target": target}


def _not_for_forecasts(request: TrainingRequest, fields: dict[str, Any]) -> set[str]:
    # A forecast has no randomness and one level of effort, so these two change nothing.
    harmless = {"task", "seed", "effort"}
    changed = request.model_dump(include={*fields, "for_dataset"}, exclude_defaults=True)
    return changed.keys() - ForecastSpec.model_fields.keys() - harmless


def _forecast_spec(request: TrainingRequest, fields: dict[str, Any]) -> ForecastSpec:
    _refuse(_not_for_forecasts(request, fields), "conflicting_options.not_forecast")
    return ForecastSpec.model_validate(
        {name: value for name, value in fields.items() if name in ForecastSpec.model_fields}
    )


def _refuse(names: set[str], id: str) -> None:
    if names:
        raise InvalidInputError(id, option=min(names))
