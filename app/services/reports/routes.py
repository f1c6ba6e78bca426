from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Path, Query, Request, Response

from app.engine.forecast.params import MAX_HORIZON
from app.infra.web.bodies import file_response
from app.infra.web.lines import Line
from app.infra.web.state import AppDatabase, AppSettings
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.registry.schemas import ModelInPath, VersionInPath
from app.services.reports import service
from app.services.reports.card import POLICY
from app.services.reports.plots.catalog import (
    DEFAULT_HORIZON,
    PLOTS,
    PlotName,
    caption_of,
    plots_of,
    title_of,
)
from app.services.reports.schemas import Plot, PlotPage, Summary
from app.services.reports.summary import summarise
from app.services.serving.forecasts.schemas import ForecastRequest

router = guarded_router("Reports")

SVG, HTML = "image/svg+xml", "text/html"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}

Against = Annotated[str | None, Query(description="A second version or alias, to overlay.")]


@router.get("/v1/models/{name}/versions/{version}/summary")
@requires("predict")
def get_summary(name: ModelInPath, version: VersionInPath, database: AppDatabase) -> Summary:
    """How well the version did and what to beware of, in plain words."""
    with database.read() as db:
        return summarise(service.find_subjects(db, name, version, None)[0].version)


@router.get("/v1/models/{name}/versions/{version}/card", **file_response(HTML))
@requires("predict")
async def get_card(
    request: Request,
    name: ModelInPath,
    version: VersionInPath,
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    rows: Annotated[
        bool, Query(description="Add the plots that show single rows. Needs the role `train`.")
    ] = False,
) -> Response:
    """One printable file: data, method, metrics, plots, subgroups, exclusions and limits."""

    def draw() -> str:
        with database.read() as db:
            (subject,) = service.find_subjects(db, name, version, None)
            if rows:
                service.authorise_rows(caller, [subject])
            # A school's own history belongs on its forecast's card.
            is_totals = subject.version.task == "forecast" and not subject.version.names_people
            with_rows = rows or (is_totals and service.may_see_rows(caller, [subject]))
            plots = plots_of(subject, with_rows=with_rows)
            subject = service.with_blobs(db, subject, plots)
        return service.in_child(settings, service.draw_card, plots, subject)

    return await _in_turn(request, draw, HTML)


@router.get("/v1/models/{name}/versions/{version}/plots")
@requires("predict")
def list_plots(
    name: ModelInPath,
    version: VersionInPath,
    database: AppDatabase,
    caller: CurrentCaller,
    against: Against = None,
) -> PlotPage:
    """The plots that the version has and the key may see."""
    with database.read() as db:
        subjects = service.find_subjects(db, name, version, against)
    plots = plots_of(*subjects, with_rows=service.may_see_rows(caller, subjects))
    items = [
        Plot(
            name=plot,
            title=title_of(plot),
            caption=caption_of(plot),
            shows_rows=PLOTS[plot].shows_rows,
        )
        for plot in plots
    ]
    return PlotPage(items=items, total=len(items))


@router.get("/v1/models/{name}/versions/{version}/plots/{plot}", **file_response(SVG))
@requires("predict")
async def get_plot(
    request: Request,
    name: ModelInPath,
    version: VersionInPath,
    plot: Annotated[PlotName, Path(examples=["importance"])],
    database: AppDatabase,
    settings: AppSettings,
    caller: CurrentCaller,
    against: Against = None,
    series: Annotated[str | None, Query(description="Of a forecast; by default the first.")] = None,
    horizon: Annotated[
        int, Query(ge=1, le=MAX_HORIZON, description="Periods to forecast.")
    ] = DEFAULT_HORIZON,
) -> Response:
    """One plot as SVG. Those that show single rows need the role `train`."""

    def draw() -> str:
        with database.read() as db:
            found = service.find_subjects(db, name, version, against)
            if PLOTS[plot].shows_rows:
                service.authorise_rows(caller, found)
            service.require_plot(plot, found)
            loaded = [service.with_blobs(db, subject, [plot]) for subject in found]
        subjects = [replace(subject, series=series, horizon=horizon) for subject in loaded]
        return service.in_child(settings, service.draw_plot, plot, subjects)

    return await _in_turn(request, draw, SVG)


@router.post("/v1/forecasts/plot", **file_response(SVG))
@requires("predict", raw_body=ForecastRequest)
async def plot_series_forecast(request: Request, settings: AppSettings) -> Response:
    """What `POST /v1/forecasts` answers for one series, as SVG. Stores nothing."""
    draw = partial(service.in_child, settings, service.draw_sent_series, await request.body())
    return await _in_turn(request, draw, SVG)


async def _in_turn(request: Request, draw: Callable[[], str], media_type: str) -> Response:
    plotters: Line = request.app.state.plotters
    return Response(await plotters.run(request, draw), media_type=media_type, headers=HEADERS)
