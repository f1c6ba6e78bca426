from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from app.infra.web.schemas import RequestBody, View
from app.predictors.inference.predictor import DEFAULT_COVERAGE
from app.services.serving.schemas import EXAMPLE_ROW, Coverage

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
MAX_TENSORS = 10_000
Size = Annotated[int, Field(ge=0)]

_EXAMPLE_INPUTS: list[Any] = [
    {
        "name": name,
        "shape": [1],
        "datatype": "BYTES" if isinstance(cell, str) else "FP64",
        "data": [cell],
    }
    for name, cell in EXAMPLE_ROW.items()
]


class Parameters(BaseModel):
    """The protocol lets clients add parameters of their own, which are ignored."""

    model_config = ConfigDict(frozen=True)


class InputParameters(Parameters):
    binary_data_size: Size | None = Field(None, description="Bytes that stand in for `data`.")


class OutputParameters(Parameters):
    binary_data: bool | None = Field(None, description="Overrides `binary_data_output`.")


class InferenceParameters(Parameters):
    coverage: Coverage = DEFAULT_COVERAGE
    binary_data_output: bool = Field(False, description="Send the outputs as binary data.")


class InputTensor(RequestBody):
    name: str = Field(description="The feature. A single [rows, features] tensor has any name.")
    shape: list[Size] = Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Datatype
    parameters: InputParameters | None = None
    # Not copied or checked here: the cell rules read what is in it.
    data: InstanceOf[list[Any]] | SkipJsonSchema[InstanceOf[np.ndarray]] | None = Field(
        None, description="Flat in row-major order, or nested. `null` is a missing value."
    )


class RequestedOutput(RequestBody):
    name: str
    parameters: OutputParameters | None = None


class InferenceRequest(RequestBody):
    model_config = ConfigDict(
        protected_namespaces=(),
        json_schema_extra={
            "examples": [{"parameters": {"coverage": 0.9}, "inputs": _EXAMPLE_INPUTS}]
        },
    )

    id: str | None = Field(None, description="Returned in the response.")
    parameters: InferenceParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=MAX_TENSORS, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(
        None, max_length=MAX_TENSORS, description="By default, all."
    )
    model_name: str | None = Field(None, description="Some clients send it. The address decides.")


class TensorMetadata(View):
    name: str = Field(examples=["value"])
    datatype: Datatype = Field(examples=["FP64"])
    shape: list[int] = Field(description="-1 stands for the number of rows.", examples=[[-1]])
    parameters: dict[str, str] | None = Field(
        None, description="`classes` names the columns of `probabilities`, as a JSON list."
    )


class OutputTensor(View):
    name: str = Field(examples=["value"])
    datatype: Datatype = Field(examples=["FP64"])
    shape: list[int] = Field(examples=[[1]])
    parameters: dict[str, str | int | float] = Field({})
    data: list[float | str | None] = Field(description="Flat, in row-major order.")


class InferenceResponse(View):
    model_config = ConfigDict(protected_namespaces=())

    model_name: str = Field(examples=["maths"])
    model_version: str = Field(examples=["1"])
    id: str = Field(description="The request's `id`, or else its X-Request-ID.")
    parameters: dict[str, str] = Field(
        {}, description="`warnings` lists those of any row, as JSON, whatever outputs were asked."
    )
    outputs: list[OutputTensor]


class ServerMetadata(View):
    name: str = "scorecast"
    version: str
    extensions: tuple[str, ...] = ("binary_tensor_data",)


class ModelMetadata(View):
    name: str = Field(examples=["maths"])
    versions: list[str] = Field(examples=[["1"]])
    platform: str = "scorecast"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(View):
    name: str = Field(examples=["maths"])
    ready: bool = True
