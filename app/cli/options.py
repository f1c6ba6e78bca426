"""Options that several commands share."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

DEFAULT_URL = "http://127.0.0.1:8000"

_SERVER = "Server"
_READING = "Reading the file"


def option(help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(help=help, rich_help_panel=panel, metavar=metavar, show_default=False)


def flag(name: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, help=help, rich_help_panel=panel, show_default=False)


def pairs_option(name: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{help} Repeatable.", rich_help_panel=panel)


Url = Annotated[
    str, typer.Option(envvar="SCORECAST_URL", help="The server.", rich_help_panel=_SERVER)
]
Key = Annotated[
    str | None,
    typer.Option(
        envvar="SCORECAST_KEY",
        help="For a server on this machine, the admin key by default.",
        rich_help_panel=_SERVER,
    ),
]
Workspace = Annotated[
    str | None,
    typer.Option(
        envvar="SCORECAST_WORKSPACE",
        help="For an admin key: where to work. By default the key's own.",
        rich_help_panel=_SERVER,
    ),
]
AsJson = Annotated[bool, flag("--json", "Print the API's answer as JSON.")]
Force = Annotated[bool, flag("--force", "Promote it even if it answers another question.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]
Coverage = Annotated[float, typer.Option(help="The share that intervals should hold.")]
Renames = Annotated[
    list[str] | None, pairs_option("--rename", "HEADER=NAME", "Read a header as another.", _READING)
]

Sheet = Annotated[str | None, option("A sheet's name or number.", _READING)]
Encoding = Annotated[str | None, option("A text file's encoding, such as gbk.", _READING)]
HeaderRow = Annotated[int | None, option("The row that names the columns.", _READING)]
Types = Annotated[
    list[str] | None,
    pairs_option("--type", "COLUMN=TYPE", "number, category, date, id or text.", _READING),
]
ReadFields = Annotated[
    list[str] | None,
    pairs_option("--read", "NAME=VALUE", "Any other upload option: long_rows=skip.", _READING),
]

TimeColumn = Annotated[
    str | None, option("The column that orders the rows in time.", "Series", "COLUMN")
]
SeriesColumn = Annotated[
    str | None, option("The column that tells series apart.", "Series", "COLUMN")
]
SeasonLength = Annotated[int | None, option("Periods in a cycle, such as 12.", "Series")]
Params = Annotated[
    list[str] | None, pairs_option("--param", "NAME=VALUE", "A setting of the algorithm.")
]


def pairs(texts: list[str] | None) -> dict[str, str]:
    """Split at the last `=`, since a header may hold one."""
    found = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        if not name:
            raise typer.BadParameter(f"{text!r} must have the form NAME=VALUE.")
        found[name] = value
    return found


def json_pairs(texts: list[str] | None) -> dict[str, Any]:
    """A value that is not JSON is text, so that it needs no quotes."""
    return {name: _json_or_text(value) for name, value in pairs(texts).items()}


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What the user left out stays out of the request, where a recipe may fill it in."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def upload_form(
    sheet: Sheet, encoding: Encoding, header_row: HeaderRow, types: Types, others: ReadFields
) -> dict[str, str]:
    typed = json.dumps(pairs(types)) if types else None
    named = given({"sheet": sheet, "encoding": encoding, "header_row": header_row, "types": typed})
    return pairs(others) | {name: str(value) for name, value in named.items()}


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


Algorithm = Annotated[str | None, option("By default auto. A wrong name gets the list.", "Method")]
