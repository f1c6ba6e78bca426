from typing import Any, Literal

from pydantic import BaseModel, Field, StrictInt, field_validator

from app.infra.messages.fields import Notices, Sentence
from app.infra.messages.wording import phrase
from app.infra.web.schemas import Label, RequestBody, View, with_example
from app.tables.cells import read_label
from app.tables.keys import cased_key


class PersonRequest(RequestBody):
    model_config = with_example({"person": "0007", "columns": ["student_id"]})

    person: Label | StrictInt = Field(
        description="The person's id. Leading zeros count, and case does in an id such as aB3xK9."
    )
    columns: list[Label] = Field(
        min_length=1, max_length=100, description="Each header that the id goes by in a dataset."
    )

    @field_validator("person")
    @classmethod
    def _is_a_value(cls, person: str | int) -> str | int:
        if read_label(person) is None:
            raise ValueError(phrase("fault.empty_id"))
        return person

    @property
    def id(self) -> str:
        return cased_key(read_label(self.person) or "")


class ErasureRequest(PersonRequest):
    model_config = with_example({"person": "0007", "columns": ["student_id"], "dry_run": True})

    dry_run: bool = Field(False, description="Only report what would be done.")
    accept_alias_loss: bool = Field(
        False, description="Go on even if a version that holds an alias can't be retrained."
    )


class ErasedRows(BaseModel):
    dataset: str
    rows: int
    rows_left: int


class ErasedPredictions(BaseModel):
    job: str
    rows: int


class VersionOutcome(BaseModel):
    model: str
    version: int
    outcome: Literal["kept", "deleted", "retrained", "not_retrained"]
    aliases: list[str]
    new_version: int | None = None
    reason: Sentence | None = None


class ErasureReport(BaseModel):
    """A job's `result`. It holds ids of resources and counts, and nothing of the person's."""

    dry_run: bool
    rows: int = 0
    datasets_searched: int
    datasets: list[ErasedRows] = []
    batches: list[ErasedPredictions] = []
    versions: list[VersionOutcome] = []
    notices: Notices


class PersonalPredictions(View):
    job: str
    model: str
    version: int
    predictions: list[dict[str, Any]] = Field(description="One for each of `rows`, in order.")


class PersonalRows(View):
    dataset: str
    name: str
    rows: list[dict[str, Any]]
    batches: list[PersonalPredictions]


class PersonalVersion(View):
    model: str
    version: int
    aliases: list[str]
    held_out: list[dict[str, Any]] = Field(
        description="What was predicted for the person's rows when the version was validated."
    )


class PersonalData(View):
    datasets_searched: int = Field(description="Those that have one of `columns`.")
    datasets: list[PersonalRows]
    versions: list[PersonalVersion] = Field(description="Those that learned from the person.")
    notices: Notices
