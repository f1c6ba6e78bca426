"""What the service tells a user about work that went through."""

from pydantic import BaseModel, ConfigDict, Field


class Notice(BaseModel):
    """Something that was left out, assumed or worth knowing."""

    model_config = ConfigDict(frozen=True)

    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="For people.")
