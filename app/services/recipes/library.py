"""The recipes that come with the program, and the operator's own."""

import csv
import io
import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal

from pydantic import JsonValue, ValidationError

from app.infra.errors import InvalidInputError, NotFoundError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.infra.web.problems import invalid_fields
from app.services.recipes.recipe import Recipe
from app.tables.headers import NamedColumn

Language = Literal["en", "zh"]


def read_recipes(settings: Settings) -> tuple[list[Recipe], list[Message]]:
    """The sound recipes, and a notice for each file that is not: it must not hide the others."""
    recipes, faults = [], []
    for name, file in sorted(_recipe_files(settings).items()):
        try:
            recipes.append(_read(name, file))
        except InvalidInputError as error:
            faults.append(error.message)
    return recipes, faults


def get_recipe(name: str, settings: Settings) -> Recipe:
    known = _recipe_files(settings)
    if name not in known:
        raise NotFoundError("recipe_not_found", name=name, known=sorted(known))
    return _read(name, known[name])


def faithful_params(
    algorithm: str, recipe: Recipe | None, settings: Settings
) -> dict[str, JsonValue]:
    """This recipe's paper's settings or, with no recipe, those of the paper on the algorithm."""
    recipes = [recipe] if recipe else read_recipes(settings)[0]
    recipes.sort(key=lambda each: each.request.get("algorithm") != algorithm)
    # Where two papers compare against the same algorithm, the recipe must say which is meant.
    using = [each for each in recipes if algorithm in each.faithful]
    if not using:
        known = sorted({name for each in recipes for name in each.faithful})
        raise InvalidInputError(
            "no_faithful_settings.others" if known else "no_faithful_settings.none",
            algorithm=algorithm,
            known=known,
        )
    if len(using) > 1 and using[0].request.get("algorithm") != algorithm:
        raise InvalidInputError(
            "no_faithful_settings.several",
            algorithm=algorithm,
            recipes=[each.name for each in using],
        )
    return using[0].faithful[algorithm]


def template(recipe: Recipe, language: Language) -> bytes:
    """A CSV file with the recipe's headers and no rows. Excel needs the BOM to read Chinese."""
    # A person fills in the answers that an input is derived from, rather than its score.
    derived = [column for column in recipe.inputs if column.deduction]
    columns = (column for column in recipe.columns() if column not in derived)
    text = io.StringIO()
    csv.writer(text).writerow(_header(column, language) for column in columns)
    return text.getvalue().encode("utf-8-sig")


def example(recipe: Recipe, settings: Settings) -> bytes:
    for folder in (settings.recipes_dir, files("app.example_files")):
        if folder and recipe.example and (file := folder / recipe.example).is_file():
            return file.read_bytes()
    raise NotFoundError("example_not_found", name=recipe.name)


def _recipe_files(settings: Settings) -> dict[str, Traversable]:
    return {
        file.name.removesuffix(".toml"): file
        for folder in (files("app.recipe_files"), settings.recipes_dir)
        if folder is not None
        for file in folder.iterdir()
        if file.name.endswith(".toml")
    }


def _read(name: str, file: Traversable) -> Recipe:
    try:
        return Recipe.model_validate({**tomllib.loads(file.read_text("utf-8-sig")), "name": name})
    except OSError as error:
        raise InvalidInputError(
            "invalid_recipe.unreadable", name=file.name, reason=error.strerror
        ) from None
    except ValueError as error:
        cause = (
            invalid_fields(error.errors()).message if isinstance(error, ValidationError) else error
        )
        raise InvalidInputError("invalid_recipe.wrong", name=file.name, reason=cause) from None


def _header(column: NamedColumn, language: Language) -> str:
    chinese = (header for header in column.headers if not header.isascii())
    return next(chinese, column.name) if language == "zh" else column.name
