from fastapi import Request, Response

from app.infra.web.bodies import read_body
from app.services.access.guard import guarded_router, requires
from app.services.registry.aliases import PRODUCTION
from app.services.registry.schemas import ModelInPath, VersionInQuery
from app.services.serving import offloading
from app.services.serving.schemas import PredictionRequest, Predictions
from app.services.serving.service import PredictionCall

router = guarded_router("Predictions")


@router.post("/v1/models/{name}/predict", response_model=Predictions)
@requires("predict", raw_body=PredictionRequest, direct=True)
async def predict(
    request: Request, name: ModelInPath, version: VersionInQuery = PRODUCTION
) -> Response:
    """A number with its interval, or a class with probabilities, for each row. Stores nothing."""
    state = request.app.state
    body = await read_body(request)
    loaded = await state.models.get(name, version)
    return await offloading.PREDICTIONS.answer(
        request, lambda: PredictionCall(loaded, body, state.settings), len(body)
    )
