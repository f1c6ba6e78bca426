"""Failures that a caller can act on. One handler maps each category to an HTTP status."""


class ScorecastError(Exception):
    """A stable `code`, a `detail` that says what to change, and optional machine-readable facts."""

    def __init__(self, code: str, detail: str, **facts: object) -> None:
        # Both go to the base class so that the error survives the trip from a child process.
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.facts = facts

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(ScorecastError):
    """The request or its data can't be used as they are."""


class TooLargeError(ScorecastError):
    """The input is past a stated limit on size."""


class NotAuthenticatedError(ScorecastError):
    """The key is absent, unknown, expired or revoked."""


class ForbiddenError(ScorecastError):
    """The key is valid but does not allow this."""


class NotFoundError(ScorecastError):
    """The named resource does not exist."""


class ConflictError(ScorecastError):
    """The resource's present state rules this out."""


class BusyError(ScorecastError):
    """There is too much waiting work; the same request may succeed later."""


class UnavailableError(ScorecastError):
    """Something that the service depends on is down or damaged."""


class StorageFullError(ScorecastError):
    """There is no room to store the result."""
