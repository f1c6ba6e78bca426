from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from app.infra.messages.fields import Sentence, worded
from app.infra.web.paging import Page
from app.infra.web.schemas import View

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def _public_status(status: str) -> str:
    return "running" if status == "committed" else status


class JobError(View):
    """Why a job failed. Some codes add fields of their own."""

    model_config = ConfigDict(extra="allow")

    code: str
    detail: Sentence


class Job(View):
    id: str
    kind: str = Field(examples=["training"])
    model: str | None = Field(examples=["maths"])
    owner: str = Field(description="That of the key which started it.")
    status: Annotated[JobStatus, BeforeValidator(_public_status)] = Field(examples=["succeeded"])
    progress: float = Field(description="From 0 to 1.", examples=[1.0])
    result: Annotated[dict[str, Any] | None, BeforeValidator(worded)] = Field(
        examples=[{"model": "maths", "version": 1}]
    )
    error: JobError | None = Field(examples=[None])
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(Page[Job]):
    pass
