"""The OpenAPI document: FastAPI's, with what the guard and the problem documents add."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute, iter_route_contexts
from pydantic import BaseModel

from app.infra.web.problems import MEDIA_TYPE, Problem
from app.server.example_answers import EXAMPLE_ANSWERS, EXAMPLE_FAULT
from app.services.access.guard import WORKSPACE_HEADER, GuardedRoute, Policy
from app.services.training.schemas import TrainingRequest

DESCRIPTION = """
Upload a table, train a model on it, and get predictions that come with their error.

1. Press **Authorize** and paste a key. The first one is in `admin.key` in the data directory.
2. **Upload dataset** with a file, or **Create dataset from rows** with its synthetic example.
3. **Start training**, with the dataset's `id` in place of `DATASET_ID`.
4. **Get job**, with the job's `id`, until its `status` is `succeeded`.
5. **Predict**.

Errors are problem documents (RFC 9457) with a stable `code` and a `detail` that says what to
change. Lists take `limit` and `offset`.
"""

SCHEMAS = "#/components/schemas/"
_BYTES = {"type": "string", "format": "binary"}
_WORKSPACE = {
    "name": WORKSPACE_HEADER,
    "in": "header",
    "required": False,
    "description": "For an admin: the workspace to work in. By default the key's own.",
    "schema": {"type": "string"},
}
_KEY_SCHEME = {"type": "http", "scheme": "bearer", "description": "A Scorecast key."}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=DESCRIPTION,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    document["components"]["securitySchemes"] = {"key": _KEY_SCHEME}
    schemas = document["components"]["schemas"]
    # FastAPI documents its own form of a validation error, which this service never sends.
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    body = {"schema": _add_schema(schemas, Problem)}
    problem = {"content": {MEDIA_TYPE: body}}
    fault = {"content": {MEDIA_TYPE: body | {"example": EXAMPLE_FAULT}}}
    for context in iter_route_contexts(app.routes):
        route = context.original_route
        if not isinstance(route, APIRoute) or not route.include_in_schema:
            continue
        for method in route.methods or ():
            operation = document["paths"][route.path][method.lower()]
            operation["summary"] = route.summary or route.name.replace("_", " ").capitalize()
            responses = operation["responses"]
            responses.pop("422", None)
            responses.setdefault("4XX", {"description": "The request needs changing.", **problem})
            responses.setdefault("5XX", {"description": "The service has a fault.", **fault})
            _fill_in_examples(operation)
            _offer_downloads_as_bytes(responses)
            if isinstance(route, GuardedRoute):
                _describe_policy(operation, route.policy, schemas)
    for name, example in EXAMPLE_ANSWERS.items():
        schemas[name]["examples"] = [example]
    _suit_defaults_to_generators(schemas)
    return document


def _describe_policy(operation: dict[str, Any], policy: Policy, schemas: dict[str, Any]) -> None:
    operation["security"] = [{"key": []}]
    operation["description"] += f"\n\nNeeds the role `{policy.role}`."
    if policy.role != "monitor":
        operation.setdefault("parameters", []).append(_WORKSPACE)
    if policy.raw_body is not None:
        content = {"application/json": {"schema": _add_schema(schemas, policy.raw_body)}}
        operation["requestBody"] = {"required": True, "content": content}


def _fill_in_examples(operation: dict[str, Any]) -> None:
    """Swagger UI fills a box from a parameter's own example, not from its schema's."""
    for parameter in operation.get("parameters", ()):
        if examples := parameter["schema"].get("examples"):
            parameter["example"] = examples[0]


def _offer_downloads_as_bytes(responses: dict[str, Any]) -> None:
    """Client generators know few media types, and decode the first that they do know."""
    content = responses.get("200", {}).get("content", {})
    if any(not kind.startswith(("text/", "application/json")) for kind in content):
        responses["200"]["content"] = {"application/octet-stream": {"schema": _BYTES}} | content


def _suit_defaults_to_generators(schemas: dict[str, Any]) -> None:
    """A generated client sends every default as if the user had chosen it.

    In a training that would override the recipe, so there defaults are given in words. An object
    as a default can't be generated at all.
    """
    for name, schema in schemas.items():
        for field in schema.get("properties", {}).values():
            default = field.get("default")
            if isinstance(default, dict):
                del field["default"]
            elif name == TrainingRequest.__name__ and type(default) in (str, int):
                field["description"] += f" By default the recipe's, or `{field.pop('default')}`."


def _add_schema(schemas: dict[str, Any], model: type[BaseModel]) -> dict[str, str]:
    schema = model.model_json_schema(ref_template=SCHEMAS + "{model}")
    schemas.update(schema.pop("$defs", {}) | schemas)
    schemas[model.__name__] = schema
    return {"$ref": SCHEMAS + model.__name__}
