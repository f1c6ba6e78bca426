"""Takes calls to `direct` routes straight to their guard.

FastAPI's routing and middleware cost more than a small prediction does. These routes stay in
its table too, which gives them their OpenAPI entries and their answers to other methods.
"""

from collections.abc import Iterable

from fastapi import APIRouter, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.infra.web.problems import EXPECTED, respond_to_failure
from app.services.access.guard import GuardedRoute


class Shortcut:
    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        self._routes = [
            (route.path_regex.fullmatch, route, route.get_route_handler())
            for router in routers
            for route in router.routes
            if isinstance(route, GuardedRoute) and route.policy.direct and route.methods == {"POST"}
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for match, route, handle in self._routes:
                if found := match(scope["path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    request = Request(scope, receive)
                    try:
                        response = await handle(request)
                    except EXPECTED as error:
                        response = await respond_to_failure(request, error)
                    except Exception as error:
                        await (await respond_to_failure(request, error))(scope, receive, send)
                        # As FastAPI does, so that the fault is logged.
                        raise
                    return await response(scope, receive, send)
        return await self._app(scope, receive, send)
