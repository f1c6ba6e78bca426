from datetime import datetime
from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field, SecretStr, StringConstraints

from app.infra.messages.fields import Notices, Sentence
from app.infra.web.paging import Page
from app.infra.web.schemas import Label, RequestBody, View, with_example
from app.services.datasets.schemas import UploadForm
from app.services.gradebooks.options import GradebookOptions

Address = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00-\x20\x7f#]+$")
]


class BundleUpload(UploadForm, GradebookOptions):
    """Only `file` and `target` are needed."""

    file: UploadFile = Field(description="A OneRoster 1.1 or 1.2 bulk CSV bundle, as a zip.")


class ConnectionSettings(BaseModel):
    """All that is stored about a SIS, apart from the secret."""

    name: Label
    version: Literal["1.1", "1.2"] = Field("1.2", description="Of OneRoster.")
    base_url: Address = Field(
        description="The address up to `/ims/oneroster`, or the rostering service's whole address."
    )
    gradebook_url: Address | None = Field(
        None, description="The gradebook service's whole address, if it is somewhere unusual."
    )
    token_url: Address
    client_id: Label
    client_auth: Literal["basic", "body"] = Field(
        "basic", description="Whether the id and secret go in a header or in the form."
    )
    scope_prefix: Annotated[str, StringConstraints(max_length=200, pattern="^[!-~]*$")] | None = (
        Field(
            None,
            description="What stands before `roster.readonly` and the like, if not the version's "
            "standard address. An empty string asks for no scope.",
        )
    )
    page_size: int = Field(1000, ge=1, le=10_000, description="The SIS may send fewer.")
    score_date_format: Literal["timestamp", "date"] = Field(
        "timestamp", description="How write-back sends `scoreDate`. Systems disagree."
    )


class ConnectionRequest(RequestBody, ConnectionSettings):
    model_config = with_example(
        {
            "name": "district SIS",
            "base_url": "https://sis.example.org",
            "token_url": "https://sis.example.org/oauth/token",
            "client_id": "scorecast",
            "client_secret": "CLIENT_SECRET",
        }
    )

    client_secret: SecretStr = Field(
        min_length=1, max_length=2000, description="Stored encrypted, and never shown again."
    )


class Connection(View, ConnectionSettings):
    id: str
    created_at: datetime


class ConnectionPage(Page[Connection]):
    pass


class PullRequest(RequestBody, GradebookOptions):
    model_config = with_example({"target": "Final exam", "course": ["English"], "as_of": "now"})

    name: Label | None = Field(None, description="The dataset's. By default, the connection's.")


class PullArguments(PullRequest):
    connection: str


class WriteBackRequest(RequestBody):
    model_config = with_example({"batch": "JOB_ID"})

    batch: Label = Field(description="The id of a batch prediction's job, on a OneRoster dataset.")
    dry_run: bool = Field(True, description="Only report what would be written.")
    title: Label | None = Field(
        None, description="The line item's. By default `Predicted` and the target's title."
    )


class WriteBackArguments(WriteBackRequest):
    connection: str


class Refusal(BaseModel):
    code: str
    detail: Sentence
    rows: list[int]


class WriteBackReport(BaseModel):
    """A job's `result`. It names rows by number, so that it holds nothing about a student."""

    dry_run: bool
    title: str
    line_items_written: int = 0
    written: int = 0
    unchanged: int = 0
    refused: int = 0
    refusals: list[Refusal] = []
    notices: Notices = []
