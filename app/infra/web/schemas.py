"""Bases and field types for request and response bodies."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, StringConstraints

# Postgres can't store a NUL, and no name needs a control character.
Label = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Name = Annotated[str, StringConstraints(max_length=64, pattern=r"^\w[\w.-]*$")]
ModelName = Annotated[
    Name, Field(description="Letters, digits, `_`, `.` and `-`.", examples=["maths"])
]
# Checked only for being an object, and not copied: the cell rules read what is in it.
Row = Annotated[InstanceOf[dict[str, Any]], Field(description="Cells by column name.")]


def with_example(example: dict[str, Any]) -> ConfigDict:
    """The `model_config` of a body that Swagger UI fills in with this."""
    return ConfigDict(json_schema_extra={"examples": [example]})


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class View(BaseModel):
    """A response body, which can be read straight from a record."""

    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )
