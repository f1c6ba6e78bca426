"""Calls to addresses that an admin typed, which must not reach the service's own network."""

from app.infra.outbound.addresses import check_url
from app.infra.outbound.client import outbound_client, retry_after

__all__ = ["check_url", "outbound_client", "retry_after"]
