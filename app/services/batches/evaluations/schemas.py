from pydantic import Field

from app.infra.web.schemas import Label, RequestBody, with_example
from app.services.registry.schemas import HeaderMapping, VersionReference

MAX_VERSIONS = 20


class EvaluationRequest(RequestBody):
    model_config = with_example({"dataset": "DATASET_ID"})

    dataset: Label = Field(description="The id of new rows that have the target filled in.")
    versions: list[VersionReference] | None = Field(
        None,
        min_length=1,
        max_length=MAX_VERSIONS,
        description="By default `production` and the latest.",
    )
    columns: HeaderMapping = Field({})
