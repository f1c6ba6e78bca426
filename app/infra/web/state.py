"""How a route gets at what the process set up when it started."""

from typing import Annotated, cast

from fastapi import Depends, Request

from app.infra.database.connection import Database
from app.infra.settings import Settings


# These are coroutines because FastAPI would send a plain function to a thread.
async def _database(request: Request) -> Database:
    return cast(Database, request.app.state.database)


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


AppDatabase = Annotated[Database, Depends(_database)]
AppSettings = Annotated[Settings, Depends(_settings)]
