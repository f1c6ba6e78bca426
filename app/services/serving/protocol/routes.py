import asyncio
from importlib.metadata import version as installed_version
from typing import Any

from fastapi import APIRouter, Request, Response

from app.infra.web.bodies import read_body
from app.infra.web.problems import ProtocolError
from app.services.access.guard import GuardedRoute, requires
from app.services.registry.aliases import PRODUCTION
from app.services.registry.schemas import ModelInPath, VersionInPath
from app.services.registry.versions import version_numbers
from app.services.serving import offloading
from app.services.serving.protocol.inputs import describe_inputs
from app.services.serving.protocol.outputs import describe_outputs
from app.services.serving.protocol.schemas import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    ServerMetadata,
    TensorMetadata,
)
from app.services.serving.protocol.service import InferenceCall

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ProtocolError, "description": "The request needs changing."},
    "5XX": {"model": ProtocolError, "description": "The service has a fault."},
}
_BINARY_TOO: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
}

router = APIRouter(route_class=GuardedRoute, tags=["Open Inference Protocol"], responses=FAILURES)


@router.get("/v2")
@requires("predict")
async def get_server_metadata() -> ServerMetadata:
    """The server's name, version and extensions to the protocol."""
    return ServerMetadata(version=installed_version("scorecast"))


@router.get("/v2/models/{name}", response_model_exclude_none=True)
@requires("predict")
async def get_model_metadata(request: Request, name: ModelInPath) -> ModelMetadata:
    """The tensors that the version in `production` takes and gives."""
    return await get_version_metadata(request, name, PRODUCTION)


@router.get("/v2/models/{name}/versions/{version}", response_model_exclude_none=True)
@requires("predict")
async def get_version_metadata(
    request: Request, name: ModelInPath, version: VersionInPath
) -> ModelMetadata:
    """The tensors that this version takes and gives."""
    state = request.app.state
    predictor = (await state.models.get(name, version)).predictor
    numbers = await asyncio.to_thread(state.database.fetch, version_numbers, name)
    return ModelMetadata(
        name=name,
        versions=list(map(str, numbers)),
        inputs=describe_inputs(predictor),
        outputs=[TensorMetadata(**each) for each in describe_outputs(predictor, -1).values()],
    )


@router.get("/v2/models/{name}/ready")
@requires("predict")
async def check_model_readiness(request: Request, name: ModelInPath) -> ModelReadiness:
    """Loads the version in `production`. A model that can't answer gives an error."""
    return await check_version_readiness(request, name, PRODUCTION)


@router.get("/v2/models/{name}/versions/{version}/ready")
@requires("predict")
async def check_version_readiness(
    request: Request, name: ModelInPath, version: VersionInPath
) -> ModelReadiness:
    """Loads this version. One that can't answer gives an error."""
    await get_version_metadata(request, name, version)
    return ModelReadiness(name=name)


@router.post("/v2/models/{name}/infer", response_model=InferenceResponse, responses=_BINARY_TOO)
@requires("predict", raw_body=InferenceRequest, direct=True)
async def infer(request: Request, name: ModelInPath) -> Response:
    """Predictions from the version in `production`, as tensors.

    Send one tensor for each feature or, if all are numbers, a single [rows, features] tensor.
    """
    return await infer_with_version(request, name, PRODUCTION)


@router.post(
    "/v2/models/{name}/versions/{version}/infer",
    response_model=InferenceResponse,
    responses=_BINARY_TOO,
)
@requires("predict", raw_body=InferenceRequest, direct=True)
async def infer_with_version(
    request: Request, name: ModelInPath, version: VersionInPath
) -> Response:
    """Predictions from this version, as tensors."""
    body = await read_body(request)
    loaded = await request.app.state.models.get(name, version)
    return await offloading.PREDICTIONS.answer(
        request, lambda: InferenceCall(loaded, request, body), len(body)
    )
