from typing import Annotated

from fastapi import Path, Response
from pydantic import Field

from app.infra.messages.fields import Notices
from app.infra.web.bodies import download, file_response
from app.infra.web.paging import Page, PageWindow
from app.infra.web.state import AppSettings
from app.services.access.guard import guarded_router, requires
from app.services.recipes import library
from app.services.recipes.recipe import Recipe

router = guarded_router("Recipes")

RecipeName = Annotated[str, Path(description="The recipe's name.", examples=["writing-score"])]


class RecipePage(Page[Recipe]):
    notices: Notices = Field(description="One for each recipe file that is wrong.")


@router.get("/v1/recipes")
@requires("predict")
def list_recipes(settings: AppSettings, window: PageWindow) -> RecipePage:
    """Ready-made trainings. Name one in a training's `recipe`."""
    recipes, faults = library.read_recipes(settings)
    page = recipes[window.offset :][: window.limit]
    return RecipePage(items=page, total=len(recipes), notices=faults)


@router.get("/v1/recipes/{name}")
@requires("predict")
def get_recipe(name: RecipeName, settings: AppSettings) -> Recipe:
    """The headers and answers that it accepts, and its paper's settings."""
    return library.get_recipe(name, settings)


@router.get("/v1/recipes/{name}/template", **file_response("text/csv"))
@requires("predict")
def download_recipe_template(
    name: RecipeName, settings: AppSettings, language: library.Language = "en"
) -> Response:
    """An empty CSV file with the recipe's headers, to fill in and upload."""
    content = library.template(library.get_recipe(name, settings), language)
    return download(content, filename=f"{name}-template.csv", media_type="text/csv")


@router.get("/v1/recipes/{name}/example", **file_response("text/csv"))
@requires("predict")
def download_recipe_example(name: RecipeName, settings: AppSettings) -> Response:
    """A CSV file to try the recipe on. The recipe's `example_note` says whether it is real."""
    recipe = library.get_recipe(name, settings)
    content = library.example(recipe, settings)
    return download(content, filename=str(recipe.example), media_type="text/csv")
