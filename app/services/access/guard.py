"""The guard in front of every route.

It is a route class, not a dependency, because FastAPI reads a whole upload before it runs
dependencies, and because solving them costs more than a small prediction does.
"""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, cast

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from pydantic import BaseModel

from app.infra.errors import InvalidInputError, NotAuthenticatedError
from app.infra.messages.wording import audience, audience_of
from app.infra.web.bodies import MAX_OPTIONS_MB, limited, parse_options
from app.services.access.callers import Caller, Role
from app.services.access.service import digest_of, find_caller

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Policy:
    role: Role
    upload: bool
    raw_body: type[BaseModel] | None
    direct: bool


def requires(
    role: Role,
    *,
    upload: bool = False,
    raw_body: type[BaseModel] | None = None,
    direct: bool = False,
) -> Callable[[Endpoint], Endpoint]:
    """Say which role a route needs. A guarded route without this does not load.

    `upload` gives it the larger limit on bodies. `raw_body` is the schema, for OpenAPI, of a body
    that it decodes itself. A `direct` route is a coroutine that takes the request and its path and
    query parameters as plain strings, and returns a response; it can have no dependencies.
    """

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.policy = Policy(role, upload, raw_body, direct)  # type: ignore[attr-defined]
        return endpoint

    return mark


class GuardedRoute(APIRoute):
    @property
    def policy(self) -> Policy:
        return cast(Policy, self.endpoint.policy)  # type: ignore[attr-defined]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        policy, endpoint, solve = self.policy, self.endpoint, super().get_route_handler()
        names_a_model = "/models/{name}" in self.path
        takes_options = self.body_field is not None and not policy.upload
        parameters = get_flat_params(self.dependant)
        known = {field.alias for field in parameters if isinstance(field.field_info, Query)}

        async def handle(request: Request) -> Response:
            state, scope = request.app.state, request.scope
            # One pass, and as in `request.headers` the first of a name counts.
            headers = dict(reversed(scope["headers"]))

            secret = _secret(headers.get(b"authorization", b""))
            caller = await state.lookups.get(find_caller, digest_of(secret))
            caller.authorise_role(policy.role)
            audience.set(audience_of(headers, sees_cells=caller.has_role("train")))
            if names_a_model:
                caller.authorise_model(scope["path_params"]["name"])
            scope["caller"] = caller
            query = _checked_address(request, known)
            settings = state.settings
            limit_mb = settings.max_upload_mb if policy.upload else settings.max_request_mb
            limit_mb = MAX_OPTIONS_MB if takes_options else limit_mb
            request = limited(request, headers.get(b"content-length"), limit_mb)
            if policy.direct:
                return cast(Response, await endpoint(request, **scope["path_params"], **query))
            if takes_options and (body := await request.body()):
                # Where `request.json()` keeps its answer, so FastAPI does not parse it again.
                request._json = parse_options(body)
            return await solve(request)

        return handle


def guarded_router(tag: str) -> APIRouter:
    return APIRouter(route_class=GuardedRoute, tags=[tag])


def _secret(authorization: bytes) -> bytes:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer" or not secret:
        raise NotAuthenticatedError("missing_key")
    return secret.strip()


def _checked_address(request: Request, known: set[str]) -> dict[str, str]:
    """The query's parameters. A misspelt `version` must not quietly mean `production`."""
    raw_query = request.scope["query_string"]
    if "\0" in request.scope["path"] or b"%00" in raw_query:
        raise InvalidInputError("invalid_request.nul_in_address")
    if not raw_query:
        return {}
    query = dict(request.query_params)
    if unknown := query.keys() - known:
        raise InvalidInputError(
            "invalid_request.query" if known else "invalid_request.no_query",
            name=min(unknown)[:80],
            known=sorted(known),
        )
    return query


async def _caller(request: Request) -> Caller:
    return cast(Caller, request.scope["caller"])


CurrentCaller = Annotated[Caller, Depends(_caller)]
