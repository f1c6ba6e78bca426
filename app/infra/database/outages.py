"""Waiting out an outage of the database, so that finished work is not thrown away."""

import time
from collections.abc import Callable
from typing import TypeVar

from app.infra.errors import ScorecastError, StorageFullError

RETRY_SECONDS = 1.0

Result = TypeVar("Result")


def retry_through_outage(step: Callable[[], Result], *, wait_for_room: bool = True) -> Result:
    while True:
        try:
            return step()
        except ScorecastError as error:
            is_full = isinstance(error, StorageFullError)
            if error.code != "database_unavailable" and not (is_full and wait_for_room):
                raise
        time.sleep(RETRY_SECONDS)
