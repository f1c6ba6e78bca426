"""How a route gets at what the process set up when it started."""

from typing import Annotated, Any

from fastapi import Depends, Request

from app.infra.database.connection import Database
from app.infra.settings import Settings


def from_state(name: str) -> Any:
    # A coroutine, because FastAPI would send a plain function to a thread.
    async def get(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(get)


AppDatabase = Annotated[Database, from_state("database")]
AppSettings = Annotated[Settings, from_state("settings")]
