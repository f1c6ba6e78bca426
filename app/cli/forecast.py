"""`scorecast forecast`: the next values of typed numbers, a file's column or a stored model."""

import os
import re
import secrets
from pathlib import Path
from typing import Annotated

import typer

from app.cli import options
from app.cli.client import Client, Document, connect, model_path
from app.cli.options import given, json_pairs, option
from app.cli.terminal import figure, remark_on, say, say_json, say_table
from app.cli.work import discard, train_version, uploaded
from app.infra.errors import InvalidInputError, NotFoundError

_NUMBER_LIST = re.compile(r"\s*[-+.\d]+[,，\s]")
# An unknown option is passed on as an argument, which lets a negative number through.
SETTINGS = {"ignore_unknown_options": True}


def forecast(
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="NUMBERS|FILE|MODEL", help="Numbers (oldest first), a table or a stored model."
        ),
    ],
    horizon: Annotated[int, typer.Option(help="How many periods to forecast.")] = 3,
    coverage: options.Coverage = 0.9,
    target: Annotated[
        str | None, option("The file's column to forecast.", metavar="COLUMN")
    ] = None,
    version: Annotated[str | None, option("The model's version. By default, production.")] = None,
    ids: Annotated[
        list[str] | None, options.pairs_option("--series", "ID", "One of the model's series.")
    ] = None,
    algorithm: options.Algorithm = None,
    params: options.Params = None,
    time_column: options.TimeColumn = None,
    series_column: options.SeriesColumn = None,
    season_length: options.SeasonLength = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    types: options.Types = None,
    read: options.ReadFields = None,
    as_json: options.AsJson = False,
    url: options.Url = options.DEFAULT_URL,
    key: options.Key = None,
    workspace: options.Workspace = None,
) -> None:
    """Forecast a series. Nothing stays on the server."""
    outlook = {"horizon": horizon, "coverage": coverage}
    method = given(
        {"algorithm": algorithm, "params": json_pairs(params), "season_length": season_length}
    )
    columns = given({"target": target, "time_column": time_column, "series_column": series_column})
    form = options.upload_form(sheet, encoding, header_row, types, read)
    query, chosen = given({"version": version}), given({"series": ids})
    stored = query | chosen
    name = " ".join(source)
    with connect(url, key, workspace) as client:
        # Unlike Path.is_file, this is just false for a list of numbers too long to be a name.
        if os.path.isfile(name):  # noqa: PTH113
            _refuse(stored, "a file")
            answer = _from_file(client, Path(name), form, method | columns, outlook)
        elif len(source) > 1 or _NUMBER_LIST.match(name):
            series = [{"values": read_numbers(name)}]
            _refuse(columns | form | stored, "typed numbers")
            answer = client.call("POST", "/v1/forecasts", {"series": series} | method | outlook)
        elif name in (model["name"] for model in client.list_all("/v1/models")):
            _refuse(method | columns | form, "a stored model")
            answer = client.call(
                "POST", model_path(name, "forecast"), outlook | chosen, params=query
            )
        else:
            raise NotFoundError("source_not_found", name=name)
    if as_json:
        say_json(answer)
    else:
        _say_forecasts(answer["forecasts"], coverage)


def read_numbers(text: str) -> list[float]:
    from app.tables.pasted import read_pasted_series

    if option := re.search(r"(?<!\S)--\S+", text):
        raise typer.BadParameter(f"There is no option {option[0]}.")
    try:
        return read_pasted_series(text)[0]
    except InvalidInputError as error:
        raise typer.BadParameter(f"{error} Give numbers, one file or one model.") from None


def _refuse(fields: Document, source: str) -> None:
    if fields:
        raise typer.BadParameter(f"`{min(fields)}` does not apply to {source}. Leave it out.")


def _from_file(
    client: Client, file: Path, form: dict[str, str], fields: Document, outlook: Document
) -> Document:
    """Training orders the periods and tells series apart, so this goes by way of a model."""
    model = f"temporary-forecast-{secrets.token_hex(8)}"
    with uploaded(client, file, form) as dataset:
        request = fields | {"model": model, "dataset": dataset["id"], "task": "forecast"}
        if "target" not in request:
            request |= _evident_columns(dataset, fields)
        try:
            remark_on("Note", train_version(client, request)["notices"])
            answer = client.call("POST", model_path(model, "forecast"), outlook)
        finally:
            discard(client, model_path(model))
    return {"forecasts": answer["forecasts"]}


def _evident_columns(dataset: Document, fields: Document) -> dict[str, str]:
    """The target is the only number column, not counting a first one that counts the periods."""
    taken = (fields.get("time_column"), fields.get("series_column"))
    columns = [column for column in dataset["columns"] if column["name"] not in taken]
    numbers = [column for column in columns if column["type"] == "number"]
    if len(numbers) == 1:
        return {"target": numbers[0]["name"]}
    if len(numbers) == 2 and "time_column" not in fields:
        first, second = numbers
        counts_up = first["max"] - first["min"] + 1 == first["distinct"] == dataset["row_count"]
        if first == columns[0] and counts_up:
            return {"time_column": first["name"], "target": second["name"]}
    names = [column["name"] for column in columns]
    raise InvalidInputError("target_needed", names=names)


def _say_forecasts(forecasts: list[Document], coverage: float) -> None:
    for index, series in enumerate(forecasts):
        if index:
            say()
        if series["id"] is not None:
            say(str(series["id"]))
        steps = [f"+{step + 1}" for step in range(len(series["values"]))]
        parts = (series.get("periods", steps), series["values"], series["low"], series["high"])
        say_table(
            ("Period", "Forecast", f"{coverage * 100:g}% range"),
            (
                (period, figure(value), f"{figure(low)} to {figure(high)}")
                for period, value, low, high in zip(*parts, strict=True)
            ),
        )
        for warning in series.get("warnings", ()):
            say(f"Warning: {warning['message']}")
