"""Exit codes, which let a script tell what to fix from what to try again."""

from enum import IntEnum

from app.infra.errors import ScorecastError


class Exit(IntEnum):
    """Typer itself exits with 2 for a wrong command line, and with 130 after Ctrl-C."""

    REFUSED = 1
    UNAVAILABLE = 3
    KEY = 4
    JOB_FAILED = 5
    SOME_ROWS_FAILED = 6


class CallError(ScorecastError):
    """A call to the server, or the job that it started, came to nothing."""

    def __init__(self, id: str, exit: Exit, /, **facts: object) -> None:
        super().__init__(id, **facts)
        self.exit = exit


def exit_for_status(status: int) -> Exit:
    if status in (401, 403):
        return Exit.KEY
    return Exit.UNAVAILABLE if status == 429 or status >= 500 else Exit.REFUSED
