"""Commands that show models and choose which version is served."""

from typing import Annotated

import typer

from app.cli import options
from app.cli.client import Client, Document, connect, model_path
from app.cli.summary import get_summary, say_version
from app.cli.terminal import say, say_json, say_table

AliasName = Annotated[str, typer.Option(help="The alias to move.")]


def models(
    model: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None,
    version: Annotated[str | None, typer.Argument(help="Show this number or alias.")] = None,
    as_json: options.AsJson = False,
    url: options.Url = options.DEFAULT_URL,
    key: options.Key = None,
    workspace: options.Workspace = None,
) -> None:
    """List the models or one model's versions, or show one version."""
    with connect(url, key, workspace) as client:
        if model is not None and version is not None:
            found = client.call("GET", model_path(model, "versions", version))
            if as_json:
                say_json(found)
            else:
                say_version(found, get_summary(client, found))
            return
        items = client.list_all("/v1/models" if model is None else model_path(model, "versions"))
        if as_json:
            say_json({"items": items, "total": len(items)})
        elif model is not None:
            _say_versions(client, items)
        elif items:
            _say_models(items)
        else:
            say("There are no models yet. Make one with: scorecast train FILE --target COLUMN")


def promote(
    model: options.ModelName,
    version: Annotated[int, typer.Argument(help="The version's number.")],
    alias: AliasName = "production",
    force: options.Force = False,
    as_json: options.AsJson = False,
    url: options.Url = options.DEFAULT_URL,
    key: options.Key = None,
    workspace: options.Workspace = None,
) -> None:
    """Put a version into production."""
    request = {"version": version, "force": force}
    with connect(url, key, workspace) as client:
        moved = client.call("PUT", model_path(model, "aliases", alias), request)
    (say_json if as_json else _say_alias)(moved)


def rollback(
    model: options.ModelName,
    alias: AliasName = "production",
    as_json: options.AsJson = False,
    url: options.Url = options.DEFAULT_URL,
    key: options.Key = None,
    workspace: options.Workspace = None,
) -> None:
    """Undo the last promotion. Run it again to go further back."""
    with connect(url, key, workspace) as client:
        moved = client.call("POST", model_path(model, "aliases", alias, "rollback"))
    (say_json if as_json else _say_alias)(moved)


def _say_models(items: list[Document]) -> None:
    say_table(
        ("Model", "Task", "Target", "Production", "Latest", "Updated (UTC)"),
        (
            (
                *(item[field] for field in ("name", "task", "target")),
                item["aliases"].get("production", "-"),
                item["latest_version"],
                _minute(item["updated_at"]),
            )
            for item in items
        ),
    )


def _say_versions(client: Client, items: list[Document]) -> None:
    leading = [get_summary(client, item)["measures"][0] for item in items]
    say_table(
        ("Version", "Aliases", "Algorithm", "Measure", "Model", "Guessing", "Trained (UTC)"),
        (
            (
                item["version"],
                ", ".join(item["aliases"]),
                item["algorithm"],
                *(measure[part] for part in ("label", "value", "baseline")),
                _minute(item["created_at"]),
            )
            for item, measure in zip(items, leading, strict=True)
        ),
    )


def _say_alias(moved: Document) -> None:
    say(f"{moved['model']}: {moved['alias']} is now version {moved['version']}.")


def _minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
