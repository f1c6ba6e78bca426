"""Request bodies that a route reads itself, and downloads."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from app.infra.errors import InvalidInputError, TooLargeError
from app.infra.messages.fields import as_notice
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE
from app.infra.web.admission import StallWatch
from app.infra.web.problems import invalid_fields

# Listing millions of faults would stop the process for minutes.
MAX_FAULTS_LISTED = 20_000
# A body of options names columns at most, and parsed it can take a hundred times its size.
MAX_OPTIONS_MB = 1
MAX_OPTIONS_VALUES = 20_000
# A body of data is counted before it is parsed, if it is large enough to matter.
COUNTED_FROM_BYTES = 2 * MEGABYTE
MAX_CONTAINERS = 1_000_000
MAX_FIELDS = 200_000
MAX_OUTER_FIELDS = 100

_BODY = Message("subject.body")

encode_json = msgspec.json.Encoder(
    enc_hook=lambda value: as_notice(value) if isinstance(value, Message) else value.tolist()
).encode

Body = TypeVar("Body", bound=BaseModel)


async def read_body(request: Request) -> bytes:
    """`request.body()` with a time limit, and no generator, which a small call would notice."""
    watch: StallWatch = request.app.state.stall_watch
    chunks = []
    while True:
        message = await watch.receive(request)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)


def has_nan(data: bytes) -> bool:
    """Python writes NaN, which is not JSON, and so the quick parsers can't take it."""
    # A single byte is by far the quicker to look for.
    return b"N" in data and b"NaN" in data


def parse_json(data: bytes) -> Any:
    """Takes NaN and the mark that PowerShell writes, but no lone surrogate."""
    data = data.removeprefix(BOM_UTF8)
    if not has_nan(data):
        try:
            return msgspec.json.decode(data)
        except (ValueError, RecursionError):
            # The other parser says where the fault is, or lets a cell's rule refuse 1e999.
            pass
    return from_json(data, cache_strings="keys")


def decode(schema: type[Body], data: bytes, parse: Callable[[bytes], object] | None = None) -> Body:
    """NaN and Infinity get through, so that the cell rules can name their row and column."""
    if len(data) > COUNTED_FROM_BYTES and "rows" not in schema.model_fields:
        _check_count(data.count(b"{") + data.count(b"["), MAX_CONTAINERS, "containers")
        _check_count(data.count(b'":'), MAX_FIELDS, "fields")
    try:
        return validate(schema, (parse or parse_json)(data))
    except ValueError as error:
        raise _not_json(error) from None


def validate(schema: type[Body], parsed: object) -> Body:
    if isinstance(parsed, dict):
        _check_count(len(parsed), MAX_OUTER_FIELDS, "fields")
    try:
        return schema.model_validate(parsed)
    except ValidationError as error:
        if (count := error.error_count()) > MAX_FAULTS_LISTED:
            raise InvalidInputError("invalid_request.many_faults", count=count) from None
        raise invalid_fields(error.errors(include_input=False)) from None


def parse_options(data: bytes, subject: Message = _BODY) -> Any:
    """Refuses JSON that is too bulky or deep to validate, or holds text that can't be stored."""
    _check_count(data.count(b","), MAX_OPTIONS_VALUES, "values")
    # In JSON a NUL is always this escape, and a doubled backslash starts none.
    if rb"\u0000" in data.replace(rb"\\", b""):
        raise InvalidInputError("invalid_request.nul", subject=subject)
    try:
        return from_json(data.removeprefix(BOM_UTF8))
    except ValueError as error:
        raise _not_json(error, subject) from None


def _check_count(count: int, limit: int, parts: str) -> None:
    if count > limit:
        raise TooLargeError(f"request_too_large.{parts}", count=count, limit=limit)


def _not_json(error: ValueError, subject: Message = _BODY) -> InvalidInputError:
    return InvalidInputError("invalid_request.not_json", subject=subject, reason=error)


def json_response(document: object) -> Response:
    return Response(encode_json(document), media_type="application/json")


def download(data: bytes, *, filename: str, media_type: str) -> Response:
    return Response(data, headers=download_headers(filename), media_type=media_type)


def download_headers(filename: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }


def file_response(*media_types: str) -> dict[str, Any]:
    """The route options that tell OpenAPI of a download."""
    content = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}
