"""Failures that a caller can act on. One handler maps each category to an HTTP status."""

from typing import Any

from app.infra.messages.message import Message
from app.infra.messages.wording import word

PUBLIC_FACTS = ("row", "column", "columns", "suggested_columns", "limit", "sis_status", "written")


class ScorecastError(Exception):
    """Carries a message that says what to change: one that exists, or an id and its facts."""

    def __init__(self, message: Message | str, /, **facts: object) -> None:
        self.message = Message(message, **facts) if isinstance(message, str) else message
        # It goes to the base class so that the error survives the trip from a child process.
        super().__init__(self.message)

    @property
    def code(self) -> str:
        return self.message.code

    @property
    def detail(self) -> str:
        return word(self.message)

    @property
    def facts(self) -> dict[str, Any]:
        """Those that programs get beside the code."""
        return {name: fact for name, fact in self.message.facts.items() if name in PUBLIC_FACTS}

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
