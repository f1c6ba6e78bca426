"""Puts the features together as one ASGI application."""

import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from types import SimpleNamespace

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.console import routes as console
from app.infra.database.connection import Database
from app.infra.database.lookups import LookupCache
from app.infra.database.readiness import Readiness
from app.infra.settings import Settings
from app.infra.web.admission import Allowance, StallWatch
from app.infra.web.lines import Line
from app.infra.web.problems import answer_failures_with_problems
from app.server import health, metrics, openapi
from app.server.shortcut import Shortcut
from app.services.batches import routes as batches
from app.services.batches.evaluations import routes as evaluations
from app.services.datasets import routes as datasets
from app.services.erasure import routes as erasure
from app.services.events.audit import routes as audit
from app.services.gradebooks import routes as oneroster
from app.services.jobs import routes as jobs
from app.services.jobs.queue import JobQueue
from app.services.keys import routes as keys
from app.services.recipes import routes as recipes
from app.services.registry import routes as registry
from app.services.registry.cache import ModelCache
from app.services.reports import routes as reports
from app.services.serving import routes as serving
from app.services.serving.forecasts import routes as forecasting
from app.services.serving.protocol import routes as protocol
from app.services.training import routes as training
from app.services.webhooks import routes as webhooks

# Of the 40 threads that FastAPI gives to routes that are plain functions.
PLAIN_CALLS = 24

# In the order that Swagger UI shows them.
ROUTERS = (
    datasets.router,
    training.router,
    evaluations.router,
    jobs.router,
    serving.router,
    batches.router,
    forecasting.router,
    protocol.router,
    registry.router,
    reports.router,
    recipes.router,
    oneroster.router,
    erasure.router,
    keys.router,
    webhooks.router,
    audit.router,
    health.router,
    metrics.router,
    console.router,
)


def create_app(settings: Settings, wake_worker: Callable[[], None] = lambda: None) -> FastAPI:
    app = FastAPIOffline(
        title="Scorecast",
        version=version("scorecast"),
        redoc_url=None,
        # Its events may quote a cell, and every call would pay to look for somewhere to send them.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "defaultModelsExpandDepth": 0,
            # The default sends the document's address to an online validator.
            "validatorUrl": None,
        },
    )
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    for router in ROUTERS:
        app.include_router(router)
    answer_failures_with_problems(app)
    app.middleware_stack = Shortcut(app.build_middleware_stack(), ROUTERS)
    if settings.cors_origins:
        app.middleware_stack = CORSMiddleware(
            app.middleware_stack,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Retry-After", "X-Request-ID"],
        )

    database = Database(settings)
    # Starlette's own looks each name up the slow way, several times in a prediction.
    app.state = SimpleNamespace()  # type: ignore[assignment]
    app.state.settings = settings
    app.state.database = database
    app.state.readiness = Readiness(database)
    app.state.bodies = Allowance(settings.max_request_mb)
    app.state.temporary_files = Allowance(settings.max_upload_mb)
    app.state.stall_watch = StallWatch(settings.stall_seconds)
    app.state.plain_calls = Line("calls", PLAIN_CALLS)
    app.state.parsers = Line("parsers", settings.parse_processes)
    app.state.plotters = Line("plotters", settings.plot_processes)
    app.state.lookups = LookupCache(database)
    app.state.models = ModelCache(database, app.state.lookups, settings)
    app.state.queue = JobQueue(database, settings, wake_worker)
    # Set when the process is told to stop, so that long waits end early.
    app.state.stopping = threading.Event()
    return app
