"""Probes for load balancers and container runtimes. They need no key."""

from typing import Literal

from fastapi import APIRouter, Request

from app.infra.web.schemas import View
from app.services.serving.protocol.routes import FAILURES

router = APIRouter(tags=["Health"])


class Health(View):
    status: Literal["ok"] = "ok"


class ServerLiveness(View):
    live: bool = True


class ServerReadiness(ServerLiveness):
    """The protocol's text has `live` here, and its clients read `ready`."""

    ready: bool = True


@router.get("/healthz")
async def check_liveness() -> Health:
    """The process is answering."""
    return Health()


@router.get("/readyz")
def check_readiness(request: Request) -> Health:
    """The database is answering too, and the disks have room; otherwise 503."""
    request.app.state.readiness.check()
    return Health()


@router.get("/v2/health/live", responses=FAILURES)
async def check_server_liveness() -> ServerLiveness:
    """`/healthz` in the Open Inference Protocol."""
    return ServerLiveness()


@router.get("/v2/health/ready", responses=FAILURES)
def check_server_readiness(request: Request) -> ServerReadiness:
    """`/readyz` in the Open Inference Protocol."""
    check_readiness(request)
    return ServerReadiness()
