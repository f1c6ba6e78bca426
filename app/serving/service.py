"""From a request's bytes to the answer's: on the event loop if that is quick, or in a thread."""

import asyncio

import msgspec

from app.errors import TooLargeError
from app.registry.cache import LoadedVersion
from app.serving.schemas import PredictionRequest
from app.settings import Settings
from app.web.bodies import decode

# Each is a millisecond or two of work. Below that, the hop to a thread is the larger cost.
QUICK_BYTES = 256 * 1024
QUICK_COST = 3_000_000


async def answer(loaded: LoadedVersion, body: bytes, settings: Settings) -> bytes:
    if len(body) <= QUICK_BYTES:
        request = decode(PredictionRequest, body)
    else:
        request = await asyncio.to_thread(decode, PredictionRequest, body)
    count = len(request.rows)
    if count > settings.max_predict_rows:
        raise TooLargeError(
            "too_many_rows",
            f"A call takes up to {settings.max_predict_rows} rows, and this one has {count}. "
            "Split it, or use batch predictions.",
        )
    cost = loaded.predictor.explain_cost if request.explain else loaded.predictor.cost
    if len(body) > QUICK_BYTES or count * cost > QUICK_COST:
        return await asyncio.to_thread(_predict, loaded, request)
    return _predict(loaded, request)


def _predict(loaded: LoadedVersion, request: PredictionRequest) -> bytes:
    predictions = loaded.predictor.predict_rows(
        request.rows, coverage=request.coverage, explain=request.explain
    )
    return msgspec.json.encode(
        {"model": loaded.name, "version": loaded.number, "predictions": predictions}
    )
