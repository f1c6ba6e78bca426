"""`scorecast train`: from a file to a version, and how good that is."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from app.cli import options
from app.cli.client import connect
from app.cli.options import flag, given, json_pairs, option, pairs, pairs_option
from app.cli.summary import get_summary, say_version
from app.cli.terminal import say, say_json
from app.cli.work import train_version, uploaded

_COLUMNS = "Columns"
_METHOD = "Method"
_NAME_LENGTH = 64


def train(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...", exists=True, dir_okay=False, help="A table, or several to stack."
        ),
    ] = None,
    target: Annotated[str | None, option("The column to predict.", metavar="COLUMN")] = None,
    model: Annotated[str | None, option("Its name. By default, the target's.")] = None,
    recipe: Annotated[str | None, option("Start from a recipe, such as writing-score.")] = None,
    like: Annotated[
        str | None,
        option("Keep this version's choices, and its rows if no FILE is given.", metavar="VERSION"),
    ] = None,
    pass_mark: Annotated[float | None, option("Predict pass (at or above) or fail.")] = None,
    positive_class: Annotated[
        list[str] | None,
        pairs_option("--positive-class", "CLASS", "Who needs help. Several are joined."),
    ] = None,
    promote: Annotated[bool, flag("--promote", "Put the new version into production.")] = False,
    force: options.Force = False,
    for_file: Annotated[
        Path | None,
        typer.Option(
            "--for",
            exists=True,
            dir_okay=False,
            help="The class to be predicted later: use only the columns filled there.",
            rich_help_panel=_COLUMNS,
        ),
    ] = None,
    id_column: Annotated[str | None, option("Echoed with predictions.", _COLUMNS, "COLUMN")] = None,
    features: Annotated[
        list[str] | None, pairs_option("--feature", "COLUMN", "Use only these.", _COLUMNS)
    ] = None,
    include: Annotated[
        list[str] | None, pairs_option("--include", "COLUMN", "Use this too.", _COLUMNS)
    ] = None,
    exclude: Annotated[
        list[str] | None, pairs_option("--exclude", "COLUMN", "Leave this out.", _COLUMNS)
    ] = None,
    task: Annotated[str | None, option("regression, classification or forecast.", _METHOD)] = None,
    algorithm: options.Algorithm = None,
    effort: Annotated[str | None, option("fast, normal or thorough.", _METHOD)] = None,
    faithful: Annotated[bool, flag("--faithful", "Use the paper's settings.", _METHOD)] = False,
    seed: Annotated[int | None, option("The same seed gives the same model.", _METHOD)] = None,
    params: options.Params = None,
    fields: Annotated[
        list[str] | None,
        pairs_option("--set", "NAME=VALUE", "Any other training field: threshold=0.3.", _METHOD),
    ] = None,
    time_column: options.TimeColumn = None,
    series_column: options.SeriesColumn = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    types: options.Types = None,
    renames: options.Renames = None,
    read: options.ReadFields = None,
    as_json: options.AsJson = False,
    url: options.Url = options.DEFAULT_URL,
    key: options.Key = None,
    workspace: options.Workspace = None,
) -> None:
    """Train a model on a file, and show how good it is."""
    files = files or []
    if like and not model:
        raise typer.BadParameter("Name the model whose version this is.", param_hint="--model")
    if not like and not files:
        raise typer.BadParameter("Give a table to learn from.", param_hint="FILE")
    if not like and not (recipe or target):
        raise typer.BadParameter(
            "Name the column to predict, or a --recipe.", param_hint="--target"
        )
    flagged = positive_class[0] if positive_class and len(positive_class) == 1 else positive_class
    if len({file.resolve() for file in files}) < len(files):
        raise typer.BadParameter("A file is named twice, so its rows would count twice.")
    request = json_pairs(fields) | given(
        {
            "model": model or _name_after(recipe or target or ""),
            "like": like,
            "target": target,
            "recipe": recipe,
            "pass_mark": pass_mark,
            "positive_class": flagged,
            "promote": promote or None,
            "force": force or None,
            "id_column": id_column,
            "features": features,
            "include": include,
            "exclude": exclude,
            "task": task,
            "algorithm": algorithm,
            "effort": effort,
            "faithful": faithful or None,
            "seed": seed,
            "params": json_pairs(params),
            "time_column": time_column,
            "series_column": series_column,
            "columns": pairs(renames),
        }
    )
    form = options.upload_form(sheet, encoding, header_row, types, read)
    with connect(url, key, workspace) as client, ExitStack() as uploads:
        ids = [uploads.enter_context(uploaded(client, file, form))["id"] for file in files]
        if ids:
            request["dataset"] = ids if len(ids) > 1 else ids[0]
        if for_file is not None:
            request["for_dataset"] = uploads.enter_context(uploaded(client, for_file, form))["id"]
        version = train_version(client, request)
        if as_json:
            say_json(version)
            return
        summary = get_summary(client, version)
    say_version(version, summary)
    say()
    name = shlex.quote(version["model"])
    if "production" not in version["aliases"]:
        command = f"scorecast promote {name} {version['version']}"
        say(f"It is not in production. To put it there: {command}")
    elif version["task"] == "forecast":
        say(f"It is in production. Next: scorecast forecast {name}")
    else:
        say(f"It is in production. Next: scorecast predict {name} FILE")


def _name_after(subject: str) -> str:
    return "-".join(re.findall(r"\w+", subject))[:_NAME_LENGTH] or "model"
