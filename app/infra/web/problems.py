"""Every failure leaves as an RFC 9457 problem document, or under /v2 in that protocol's form."""

import errno
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.infra import errors
from app.infra.messages.message import Message
from app.infra.messages.wording import audience, audience_of, options_named, phrase

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS_SHOWN = 5
EXPECTED = (errors.ScorecastError, RequestValidationError, HTTPException, ClientDisconnect)

_STATUSES: dict[type[errors.ScorecastError], int] = {
    errors.NotAuthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
    errors.StorageFullError: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# In a fault's place, pydantic names the member of a union that it tried.
_UNION_MEMBER = re.compile(r"str|int|float|bool|constrained-\w+|[\w-]+\[.*\]")
_CODES = {400: "malformed_request", 413: "request_too_large", 503: "server_busy"}


class Problem(BaseModel):
    """What went wrong. Some codes add fields of their own."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    code: str = Field(description="Stable, for programs.", examples=["dataset_not_found"])
    detail: str = Field(description="What to change.", examples=["There is no dataset 12ab."])


class ProtocolError(BaseModel):
    """What went wrong, in the form of the Open Inference Protocol."""

    error: str = Field(description="What to change.", examples=["There is no model 'maths'."])


def invalid_fields(faults: Sequence[Mapping[str, Any]]) -> errors.InvalidInputError:
    """Pydantic's faults by field. They never repeat the input, which may be a whole table."""
    shown = [_describe_fault(fault) for fault in faults[:MAX_FAULTS_SHOWN]]
    if len(faults) > len(shown):
        shown.append(Message("fault.more", count=len(faults) - len(shown)))
    return errors.InvalidInputError("invalid_request.fields", faults=shown)


def _describe_fault(fault: Mapping[str, Any]) -> Message:
    if fault["type"] == "json_invalid":
        return Message("fault.not_json", reason=fault["ctx"]["error"])
    place, is_unknown = list(fault["loc"]), fault["type"] == "extra_forbidden"
    if len(place) > 1 and place[0] in ("body", "query", "path", "header"):
        del place[0]
    if not is_unknown:
        place[1:] = [step for step in place[1:] if not _UNION_MEMBER.fullmatch(str(step))]
    field = ".".join(str(step)[:80] for step in place) or "body"
    if is_unknown:
        return Message("fault.unknown_field", field=field)
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return Message("list.pair", first=field, second=reason)


def problem_for(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = invalid_fields(error.errors())
    # FastAPI reports a failure to spool an upload as a 400 that was caused by it.
    if any(getattr(cause, "errno", None) in _NO_ROOM for cause in (error, error.__cause__)):
        error = errors.StorageFullError("storage_full.temporary_files")
    facts: dict[str, object] = {}
    if isinstance(error, errors.ScorecastError):
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        code, detail, facts = error.code, error.detail, error.facts
        if options := options_named(error.message):
            facts["options"] = options
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
        code = _CODES.get(status, HTTPStatus(status).name.lower())
    elif isinstance(error, ClientDisconnect):
        status, code, detail = 400, _CODES[400], phrase("malformed_request")
    else:
        status, code, detail = 500, "internal_error", phrase("internal_error.call")
    # A lone surrogate from a JSON escape can't be written as UTF-8.
    detail = detail.encode(errors="replace").decode()
    title = HTTPStatus(status).phrase
    return Problem.model_validate(
        {**facts, "title": title, "status": status, "code": code, "detail": detail}
    )


async def respond_to_failure(request: Request, error: Exception) -> Response:
    audience.set(audience_of(dict(request.headers.raw), sees_training_rows=False))
    problem = problem_for(error)
    # The log line of this call names the code, and a fault's answer names that line.
    request.scope["problem_code"] = problem.code
    if problem.status >= 500 and (request_id := request.scope.get("request_id")):
        problem = problem.model_copy(update={"request_id": request_id.decode()})
    headers = getattr(error, "headers", None) or _HEADERS.get(problem.status)
    if f"{request.scope['path']}/".startswith("/v2/"):
        body = ProtocolError(error=problem.detail).model_dump_json()
        return Response(body, problem.status, headers, "application/json")
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def answer_failures_with_problems(app: FastAPI) -> None:
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, respond_to_failure)
