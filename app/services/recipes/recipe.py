"""What a recipe file holds."""

from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from app.predictors.inputs.coding import Coding, Input
from app.tables.headers import NamedColumn


class Recipe(BaseModel):
    """A table's expected columns, and how to train on it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    title: str
    description: str
    paper: str | None = Field(None, description="Where the method and the columns come from.")
    example: str | None = Field(None, description="The name of a CSV file to try it on.")
    example_note: str | None = Field(None, description="Where the example's numbers come from.")
    request: dict[str, JsonValue] = Field(
        {}, description="Training fields that apply unless the request gives its own."
    )
    faithful: dict[str, dict[str, JsonValue]] = Field(
        {}, description="The paper's own `params`, by algorithm."
    )
    row_label: NamedColumn | None = Field(
        None, description="The column that tells rows apart: an id or, for a forecast, the period."
    )
    inputs: tuple[Input, ...] = ()
    target: NamedColumn
    failing_classes: tuple[str, ...] = Field(
        (), description="The target's labels that mean a need for help. That class is flagged."
    )
    drop_all_zero: bool = Field(False, description="Skip rows whose inputs are all 0.")
    drop_all_full_marks: bool = Field(False, description="Skip rows that are all full marks.")

    def columns(self) -> Iterator[NamedColumn]:
        """Every column that it may read, in the order of its template."""
        if self.row_label:
            yield self.row_label
        for column in self.inputs:
            yield column
            if column.deduction:
                yield from column.deduction.columns
        yield self.target

    def coding(self) -> Coding | None:
        if not self.inputs:
            return None
        return Coding(**{field: getattr(self, field) for field in Coding.model_fields})
