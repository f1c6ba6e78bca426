from fastapi import Request, Response

from app.infra.web.bodies import read_body
from app.services.access.guard import guarded_router, requires
from app.services.registry.aliases import PRODUCTION
from app.services.registry.schemas import ModelInPath, VersionInQuery
from app.services.serving.forecasts import service
from app.services.serving.forecasts.schemas import (
    ForecastRequest,
    Forecasts,
    PastedSeries,
    PastedText,
    VersionForecastRequest,
    VersionForecasts,
)
from app.services.serving.offloading import FORECASTS
from app.tables.pasted import read_pasted_series

router = guarded_router("Forecasts")


@router.post("/v1/forecasts", response_model=Forecasts)
@requires("predict", raw_body=ForecastRequest, direct=True)
async def forecast_series(request: Request) -> Response:
    """The next values of each series, with intervals and a grade for the fit. Stores nothing."""
    body = await read_body(request)
    return await FORECASTS.answer(request, lambda: service.SentSeriesCall(body), len(body))


@router.post("/v1/models/{name}/forecast", response_model=VersionForecasts)
@requires("predict", raw_body=VersionForecastRequest, direct=True)
async def forecast_from_version(
    request: Request, name: ModelInPath, version: VersionInQuery = PRODUCTION
) -> Response:
    """The next periods of the series that a version with the task `forecast` was trained on."""
    body = await read_body(request)
    loaded = await request.app.state.models.get(name, version)
    return await FORECASTS.answer(
        request, lambda: service.StoredSeriesCall(loaded, body), len(body)
    )


@router.post("/v1/series/from-text")
@requires("predict")
def read_series_from_text(body: PastedText) -> PastedSeries:
    """Reads text from a spreadsheet or a keyboard as a series for `POST /v1/forecasts`."""
    values, periods = read_pasted_series(body.text)
    return PastedSeries(values=values, periods=periods)
