"""Probes for load balancers and container runtimes. They need no key."""

from typing import Literal

from fastapi import APIRouter

from app.database import changes
from app.web.schemas import View
from app.web.state import AppDatabase

router = APIRouter(tags=["Health"])


class Health(View):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_liveness() -> Health:
    """The process is answering."""
    return Health()


@router.get("/readyz")
def check_readiness(database: AppDatabase) -> Health:
    """The database is answering too; otherwise 503."""
    with database.read() as db:
        changes.count(db)
    return Health()
