"""What a user says about the dataset to be made of a gradebook."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.infra.web.schemas import Label

MAX_AS_OF_DAYS = 3660


class GradebookOptions(BaseModel):
    target: Label = Field(description="The title of the line item to predict.")
    course: list[Label] = Field(
        [], max_length=100, description="Only these courses, each by title, code or sourcedId."
    )
    term: list[Label] = Field(
        [],
        max_length=100,
        description="Only these terms, each by sourcedId, school year, or words of its title.",
    )
    as_of: Annotated[int, Field(ge=0, le=MAX_AS_OF_DAYS)] | Literal["now"] | None = Field(
        None,
        description="Use only what was known this many days into each class's term. `now` is the "
        "day of the latest mark in the classes to predict. By default, and at the latest, it is "
        "the day before the target is due.",
    )
    demographics: bool = Field(
        False, description="Add sex, race and ethnicity, for the subgroup report only."
    )
