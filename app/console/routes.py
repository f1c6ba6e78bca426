"""Serves the console's files. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from app.engine.ensemble import AUTO
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from app.infra.messages.wording import choose_language, labels

HEADERS = {
    # Plots need a key, so they are fetched and then shown from `blob:` addresses. With trusted
    # types required and none allowed, the browser refuses to parse any string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    # The browser asks each time whether a file has changed, so an upgrade never mixes versions.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

router = APIRouter(include_in_schema=False)
_files = StaticFiles(directory=Path(__file__).with_name("static"))


@router.api_route("/", methods=["GET", "HEAD"])
async def open_console(request: Request) -> Response:
    return await get_console_file("index.html", request)


@router.get("/console/terms.json")
def get_terms(request: Request) -> Response:
    language = choose_language(request.headers.get("accept-language", ""))
    names = labels("algorithm", language)
    algorithms = {
        task: {name: names.get(name, name) for name in known}
        for task, known in (("rows", [AUTO, *ESTIMATORS]), ("forecast", FORECAST_PARAMS))
    }
    terms = {"options": labels("option", language), "algorithms": algorithms}
    return JSONResponse(terms, headers=HEADERS)


@router.api_route("/console/{path:path}", methods=["GET", "HEAD"])
async def get_console_file(path: str, request: Request) -> Response:
    response = await _files.get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
