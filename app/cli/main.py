"""The entry point. Each command imports what it needs itself, so that `--help` is quick."""

import sys

import typer

from app.cli import backup, keys, service
from app.errors import ScorecastError

cli = typer.Typer(
    help="Scorecast: upload a table, train a model, serve its predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(service.serve)
cli.command()(service.worker)
cli.command()(backup.backup)
cli.add_typer(keys.commands, name="keys")


def main() -> None:
    try:
        cli(prog_name="scorecast")
    except ScorecastError as error:
        print(f"Error: {error.detail}", file=sys.stderr)
        sys.exit(1)
