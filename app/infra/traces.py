"""Where an exception came from, without its text, which may quote a student's data."""

import traceback

from app.infra.errors import ScorecastError


class TracedError(Exception):
    """Stands in for an exception in another process. Its arguments are the lines of its trace."""


def trace_of(error: BaseException) -> list[str]:
    """Each exception in the chain, last first: its kind, then its frames, innermost first."""
    lines: list[str] = []
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        if isinstance(link, TracedError):
            return [*lines, *link.args]
        chain.append(link)
        lines.append(kind_of(link))
        lines += [
            f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in reversed(list(traceback.walk_tb(link.__traceback__)))
        ]
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return lines


def kind_of(error: BaseException) -> str:
    """The class, with the code that the service, the system or a database gave it."""
    codes = [getattr(error, name, None) for name in ("strerror", "sqlstate", "sqlite_errorname")]
    code = error.code if isinstance(error, ScorecastError) else next(filter(None, codes), None)
    return f"{type(error).__name__}: {code}" if code else type(error).__name__
