from datetime import datetime
from typing import Any, TypeVar, get_origin

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from app.infra.messages.fields import Notices
from app.infra.messages.message import Message
from app.infra.web.bodies import parse_options
from app.infra.web.paging import Page
from app.infra.web.schemas import Label, RequestBody, Row, View, with_example
from app.services.datasets.example import example_rows
from app.tables.columns import Column, ColumnType
from app.tables.options import ReadOptions, Source

Options = TypeVar("Options", bound=BaseModel)

_JSON_OPENINGS: dict[object, str] = {dict: "{", list: "["}


def _as_form(schema: dict[str, Any]) -> None:
    """Put the file first and leave the options empty: Swagger UI would make up values for them."""
    fields = schema["properties"]
    boxes = {"file": fields.pop("file")}
    for name in dict.fromkeys(["name", *fields]):
        box = boxes[name] = fields[name]
        box |= box.pop("anyOf", [{}])[0]
        if box.get("default", "") is None:
            del box["default"]
        if box["type"] in ("array", "object"):
            boxes[name] = box = {
                "type": "string",
                "description": f"{box['description']} A JSON {box['type']}.",
                "contentSchema": box,
            }
        if "default" not in box:
            box["example"] = ""
    schema["properties"] = boxes


class UploadForm(BaseModel):
    """A file that becomes a dataset. A subclass adds the options for reading it."""

    model_config = ConfigDict(json_schema_extra=_as_form, frozen=True, extra="forbid")

    file: UploadFile
    name: Label | None = Field(None, description="By default, the file's name.")

    @field_validator("*", mode="before")
    @classmethod
    def _read_form_text(cls, value: object, info: ValidationInfo) -> object:
        """A form holds only text, so lists and objects come as JSON. A list may also repeat."""
        field = cls.model_fields[str(info.field_name)]
        text = value[0] if isinstance(value, list) and len(value) == 1 else value
        if text == "" and not field.is_required():
            return field.get_default()
        opening = _JSON_OPENINGS.get(get_origin(field.annotation))
        if opening and isinstance(text, str) and text.lstrip().startswith(opening):
            return parse_options(text.encode(), Message("subject.field", name=info.field_name))
        return value

    def dataset_name(self) -> str:
        printable = "".join(filter(str.isprintable, self.file.filename or ""))
        return self.name or printable[:200].strip() or "table"

    def options(self, kind: type[Options]) -> Options:
        return kind(**{name: getattr(self, name) for name in kind.model_fields})


class FileUpload(UploadForm, ReadOptions):
    """An ordinary file needs no options."""

    file: UploadFile = Field(description="CSV, TSV, XLSX, XLS, ODS, Parquet or an HTML table.")


class RowsRequest(RequestBody):
    model_config = with_example({"name": "synthetic students", "rows": example_rows()})

    name: Label = "rows"
    rows: list[Row]
    types: dict[str, ColumnType] = Field({}, description="Types for columns, by name.")


class Dataset(View):
    id: str
    name: str
    owner: str = Field(description="That of the key which made it.")
    created_at: datetime
    row_count: int
    columns: list[Column]
    notices: Notices = Field(
        description="Accounts for every row that was left out and every cell read as missing."
    )
    source: Source | None


class DatasetPage(Page[Dataset]):
    pass


class RowPage(Page[dict[str, Any]]):
    pass
