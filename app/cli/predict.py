"""`scorecast predict`: a file's own rows, with their predictions added."""

import codecs
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import options
from app.cli.client import Document, connect, model_path
from app.cli.exits import Exit
from app.cli.options import flag, given, option, pairs
from app.cli.terminal import remark, remark_on, say, say_json
from app.cli.work import run_job, uploaded
from app.infra.errors import ConflictError, InvalidInputError
from app.infra.files import private_file

_FORMATS = ("csv", "xlsx", "json")


def predict(
    model: options.ModelName,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="The rows to score.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            help="A .xlsx, .csv or .json file. Else CSV is printed.",
        ),
    ] = None,
    force: Annotated[bool, flag("--force", "Replace the output if it exists.")] = False,
    version: Annotated[str, typer.Option(help="A number or an alias.")] = "production",
    explain: Annotated[bool, flag("--explain", "Add each row's three largest reasons.")] = False,
    by_risk: Annotated[bool, flag("--by-risk", "Put those who most need help first.")] = False,
    risk_class: Annotated[str | None, option("Sort by this class's probability.")] = None,
    accept_shift: Annotated[
        bool, flag("--accept-shift", "Predict even if a column is unlike that of training.")
    ] = False,
    coverage: options.Coverage = 0.9,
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
    """Predict every row of a file. The rows don't stay on the server."""
    format = _checked_format(output, file, force) if output else "json" if as_json else "csv"
    order = "risk" if by_risk or risk_class else "input"
    selection = given({"format": format, "order": order, "risk_class": risk_class})
    request = {"version": version, "columns": pairs(renames), "coverage": coverage}
    form = options.upload_form(sheet, encoding, header_row, types, read)
    with connect(url, key, workspace) as client:
        # Students' rows are not sent for a model that does not exist.
        client.call("GET", model_path(model, "versions", version))
        with uploaded(client, file, form) as dataset:
            request |= {"dataset": dataset["id"], "explain": explain, "accept_shift": accept_shift}
            job = run_job(client, model_path(model, "batch-predictions"), request, "Predicting")
            content = client.send("GET", f"/v1/jobs/{job['id']}/result", params=selection).content
    if output is not None:
        _write(output, content)
        if as_json:
            say_json(job["result"])
    elif as_json:
        say_json(json.loads(content))
    else:
        _print_csv(content.removeprefix(codecs.BOM_UTF8))
    _sum_up(job["result"], output)


def _checked_format(output: Path, source: Path, force: bool) -> str:
    format = output.suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise typer.BadParameter("End its name with .xlsx, .csv or .json.", param_hint="--output")
    if output.exists() and output.samefile(source):
        raise ConflictError("file_in_use.input", file=output)
    if output.exists() and not force:
        raise ConflictError("file_exists", file=output)
    return format


def _write(output: Path, content: bytes) -> None:
    try:
        with private_file(output) as partial:
            partial.write_bytes(content)
    except OSError as error:
        raise InvalidInputError("output_not_written", file=output, reason=error.strerror) from None


def _print_csv(content: bytes) -> None:
    if sys.stdout.isatty():
        for line in content.decode().removesuffix("\r\n").split("\r\n"):
            say(line)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def _sum_up(result: Document, output: Path | None) -> None:
    remark_on("Note", result["notices"])
    rows, failed, warned = result["rows"], result["failed_rows"], result["rows_with_warnings"]
    used = f"{result['model']} version {result['version']}"
    remark(f"Predicted {rows - failed:,} of {rows:,} rows with {used}.")
    if warned:
        remark(f"Rows to trust less: {warned:,}. Their `warnings` say why.")
    if output is not None:
        remark(f"Wrote {output}.")
    if failed:
        remark(f"Rows without a prediction: {failed:,}. Their `error` says why.")
        raise typer.Exit(Exit.SOME_ROWS_FAILED)
