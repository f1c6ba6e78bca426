"""How long another server has asked to be left alone."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx


def retry_after(headers: httpx.Headers) -> float | None:
    """In seconds. The header holds either seconds or a date."""
    header = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    with suppress(ValueError):
        return seconds if (seconds := float(header)) >= 0 else None
    return None
