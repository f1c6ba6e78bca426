"""Commands that run the service."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message

if TYPE_CHECKING:
    from app.infra.settings import Settings


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    processes: Annotated[int, typer.Option(min=1, help="How many processes answer calls.")] = 1,
    worker: Annotated[bool, typer.Option(help="Run jobs here as well.")] = True,
) -> None:
    """Migrate the database, then answer calls and run jobs."""
    check_platform()
    _use_one_thread_for_numerics()
    from app.server.processes import serve

    serve(read_settings(), host=host, port=port, processes=processes, with_worker=worker)


def worker() -> None:
    """Run jobs only. Start more of these, over Postgres, to train more at once."""
    check_platform()
    _use_one_thread_for_numerics()
    from app.server.processes import work

    work(read_settings())


def check_platform() -> None:
    """The service forks its children and caps them, which Windows can't do."""
    if sys.platform == "win32":
        raise InvalidInputError("unsupported_system")


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from app.infra.settings import Settings, misspelt_settings

    if misspelt := sorted(misspelt_settings(os.environ)):
        faults = [Message("fault.misspelt_setting", name=n, meant=meant) for n, meant in misspelt]
        raise InvalidInputError("invalid_setting.values", faults=faults)
    try:
        return Settings()
    except ValidationError as error:
        faults = [
            Message(
                "fault.setting",
                name=str(fault["loc"][0]).upper(),
                reason=fault["msg"].removeprefix("Value error, "),
            )
            for fault in error.errors()
        ]
        raise InvalidInputError("invalid_setting.values", faults=faults) from None


def _use_one_thread_for_numerics() -> None:
    """Cores are shared out by process. The libraries read these once, when numpy is imported."""
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
