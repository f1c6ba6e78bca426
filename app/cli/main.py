"""The entry point. Each command imports what it needs itself, so that `--help` is quick."""

import gc
import sys

import typer

from app.cli import backup, forecast, keys, models, predict, service, train, transfer
from app.cli.exits import CallError, Exit
from app.cli.terminal import remark, say_json
from app.infra.errors import ScorecastError

cli = typer.Typer(
    help="Scorecast: upload a table, train a model, serve its predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(train.train)
cli.command()(predict.predict)
cli.command(context_settings=forecast.SETTINGS)(forecast.forecast)
cli.command()(models.models)
cli.command()(models.promote)
cli.command()(models.rollback)
cli.command()(service.serve)
cli.command()(service.worker)
cli.command()(backup.backup)
cli.command()(transfer.move_to_postgres)
cli.add_typer(keys.commands, name="keys")


def main() -> None:
    try:
        cli(prog_name="scorecast")
    except ScorecastError as error:
        remark(f"Error: {error.detail}")
        if "--json" in sys.argv:
            say_json({"error": {"code": error.code, "detail": error.detail}})
        sys.exit(error.exit if isinstance(error, CallError) else Exit.REFUSED)
    finally:
        # Otherwise the interpreter searches all the imported modules once more before it exits.
        gc.freeze()
