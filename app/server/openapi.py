"""The OpenAPI document: FastAPI's, with what the guard and the problem documents add."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute, iter_route_contexts
from pydantic import BaseModel

from app.access.guard import GuardedRoute, Policy
from app.web.problems import MEDIA_TYPE, Problem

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
_KEY_SCHEME = {"type": "http", "scheme": "bearer", "description": "A Scorecast key."}


def operation_id(route: APIRoute) -> str:
    return route.name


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
    problem = {"content": {MEDIA_TYPE: {"schema": _add_schema(schemas, Problem)}}}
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
            responses.setdefault("5XX", {"description": "The service has a fault.", **problem})
            _fill_in_examples(operation)
            if isinstance(route, GuardedRoute):
                _describe_policy(operation, route.policy, schemas)
    return document


def _describe_policy(operation: dict[str, Any], policy: Policy, schemas: dict[str, Any]) -> None:
    operation["security"] = [{"key": []}]
    operation["description"] += f"\n\nNeeds the role `{policy.role}`."
    if policy.raw_body is not None:
        content = {"application/json": {"schema": _add_schema(schemas, policy.raw_body)}}
        operation["requestBody"] = {"required": True, "content": content}


def _fill_in_examples(operation: dict[str, Any]) -> None:
    """Swagger UI fills a box from a parameter's own example, not from its schema's."""
    for parameter in operation.get("parameters", ()):
        if examples := parameter["schema"].get("examples"):
            parameter["example"] = examples[0]


def _add_schema(schemas: dict[str, Any], model: type[BaseModel]) -> dict[str, str]:
    schema = model.model_json_schema(ref_template=SCHEMAS + "{model}")
    schemas.update(schema.pop("$defs", {}) | schemas)
    schemas[model.__name__] = schema
    return {"$ref": SCHEMAS + model.__name__}
