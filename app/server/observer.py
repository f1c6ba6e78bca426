"""Gives each call an id, counts it and logs it. Pure ASGI, as every prediction pays for it."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.infra.database.scope import DEFAULT_WORKSPACE
from app.server import logs, metrics

HEADER = b"x-request-id"
NO_ROUTE = "unmatched"
MAX_MODELS = 1000
PREDICTION_ENDINGS = ("/predict", "/infer", "/forecast", "/forecasts")
PROBE_ENDINGS = ("/healthz", "/readyz", "/live", "/ready", "/metrics")

_is_sane_id = re.compile(rb"[\w.:=/+-]{1,128}").fullmatch

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RouteMetrics:
    """The metrics of one method, route and status, with their labels bound."""

    count: Callable[[], None]
    time: Callable[[float], None]
    is_prediction: bool
    is_logged: bool

    @classmethod
    def of(cls, method: str, route: str, status: int) -> "RouteMetrics":
        is_prediction = status == 200 and method == "POST" and route.endswith(PREDICTION_ENDINGS)
        return cls(
            metrics.REQUESTS.labels(method, route, status).inc,
            metrics.LATENCY.labels(method, route).observe,
            is_prediction,
            is_logged=not (is_prediction or (status == 200 and route.endswith(PROBE_ENDINGS))),
        )


class Observer:
    """Goes around the whole application, so that it sees the 500s too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._id_format = secrets.token_hex(6).encode() + b"-%x"
        self._numbers = itertools.count(1)
        self._methods = frozenset(method.value for method in HTTPMethod)
        self._series: dict[tuple[str, str, int], RouteMetrics] = {}
        self._models: dict[str, Callable[[], None]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started_at = perf_counter()
        for name, value in scope["headers"]:
            if name == HEADER and _is_sane_id(value):
                request_id = value
                break
        else:
            request_id = self._id_format % next(self._numbers)
        scope["request_id"] = request_id
        logs.request_id.set(request_id)
        status, failure = 500, None

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (HEADER, request_id)]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            # The application has answered. uvicorn would log it again and drop the connection.
            failure = error
        seconds = perf_counter() - started_at

        method = scope["method"] if scope["method"] in self._methods else "other"
        key = (method, getattr(scope.get("route"), "path", NO_ROUTE), status)
        if (series := self._series.get(key)) is None:
            series = self._series[key] = RouteMetrics.of(*key)
        series.count()
        series.time(seconds)
        if series.is_prediction and (model := scope["path_params"].get("name")):
            if (workspace := scope["caller"].workspace) != DEFAULT_WORKSPACE:
                model = f"{workspace}/{model}"
            (self._models.get(model) or self._bind_model(model))()
        if series.is_logged or failure:
            _log(scope, *key, seconds, failure)

    def _bind_model(self, model: str) -> Callable[[], None]:
        if len(self._models) >= MAX_MODELS:
            # No model can have this name.
            return metrics.PREDICTIONS.labels("(other)").inc
        return self._models.setdefault(model, metrics.PREDICTIONS.labels(model).inc)


def _log(
    scope: Scope, method: str, route: str, status: int, seconds: float, failure: Exception | None
) -> None:
    # Only a call that worked shows its path: any other may hold whatever was typed or pasted.
    path = scope["path"] if status < 300 else route
    facts = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
    if caller := scope.get("caller"):
        facts["key_id"] = caller.key_id
    if code := scope.get("problem_code"):
        facts["code"] = code
    level = logging.ERROR if failure or status >= 500 else logging.INFO
    logger.log(level, "%s %s %d", method, path, status, exc_info=failure, extra={"facts": facts})
