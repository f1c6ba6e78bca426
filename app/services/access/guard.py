"""The guard in front of every route.

It is a route class, not a dependency, because FastAPI reads a whole upload before it runs
dependencies, and because solving them costs more than a small prediction does.
"""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Annotated, Any, TypeVar, cast

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from pydantic import BaseModel

from app.infra.database.scope import current_scope
from app.infra.errors import InvalidInputError, NotAuthenticatedError
from app.infra.messages.wording import audience, audience_of
from app.infra.web.admission import admitted
from app.infra.web.bodies import MAX_OPTIONS_MB, parse_options
from app.services.access.callers import Caller, Role, digest_of, find_caller

WORKSPACE_HEADER = "Scorecast-Workspace"
# A prediction's body up to this size takes less memory than its connection, and is not counted.
SMALL_BYTES = 32 * 1024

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
        policy, solve = self.policy, super().get_route_handler()
        endpoint: Callable[..., Coroutine[Any, Any, Response]] = self.endpoint
        names_a_model = "/models/{name}" in self.path
        takes_options = self.body_field is not None and not policy.upload
        takes_a_thread = not iscoroutinefunction(endpoint)
        parameters = get_flat_params(self.dependant)
        known = {field.alias for field in parameters if isinstance(field.field_info, Query)}

        async def handle(request: Request) -> Response:
            state, scope = request.app.state, request.scope
            # One pass, and as in `request.headers` the first of a name counts.
            headers = dict(reversed(scope["headers"]))

            secret = secret_in(headers.get(b"authorization", b""))
            caller = await state.lookups.get(find_caller, digest_of(secret))
            caller.authorise_role(policy.role)
            if chosen := headers.get(b"scorecast-workspace"):
                caller = caller.in_workspace(chosen)
            current_scope.set(caller.scope)
            audience.set(audience_of(headers, sees_training_rows=not caller.scope.is_own_only))
            if names_a_model:
                caller.authorise_model(scope["path_params"]["name"])
            scope["caller"] = caller
            query = _checked_address(request, known)
            length = headers.get(b"content-length")
            declared = None if length is None else int(length)
            if policy.direct and declared is not None and declared <= SMALL_BYTES:
                return await endpoint(request, **scope["path_params"], **query)

            settings = state.settings
            limit_mb = settings.max_upload_mb if policy.upload else settings.max_request_mb
            limit_mb = MAX_OPTIONS_MB if takes_options else limit_mb
            with (state.temporary_files if policy.upload else state.bodies).holding() as take:
                request = admitted(request, declared, limit_mb, take, settings.stall_seconds)
                if policy.direct:
                    return await endpoint(request, **scope["path_params"], **query)
                if takes_options and (body := await request.body()):
                    # Where `request.json()` keeps its answer, so FastAPI does not parse it again.
                    request._json = parse_options(body)
                async with state.plain_calls.turn() if takes_a_thread else nullcontext():
                    return await solve(request)

        return handle


def guarded_router(tag: str) -> APIRouter:
    return APIRouter(route_class=GuardedRoute, tags=[tag])


def secret_in(authorization: bytes) -> bytes:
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


async def _chosen_workspace(request: Request) -> str | None:
    return (await _caller(request)).workspace if request.headers.get(WORKSPACE_HEADER) else None


CurrentCaller = Annotated[Caller, Depends(_caller)]
# For lists of the whole server, which the header narrows to one workspace.
ChosenWorkspace = Annotated[str | None, Depends(_chosen_workspace)]
