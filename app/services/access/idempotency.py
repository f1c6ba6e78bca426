"""`Idempotency-Key`: a repeated request gets the resource that the first one made."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Annotated, Self

from fastapi import Depends, Header, Request
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.infra.database.records import now
from app.infra.errors import InvalidInputError
from app.services.access.guard import CurrentCaller
from app.services.access.records import IdempotencyRecord

LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class IdempotentRequest:
    """One caller's try at one request. Without a token it finds and remembers nothing."""

    key_id: str
    token: str | None
    request_digest: str

    def of(self, *content: object) -> Self:
        """Add the request's JSON-ready content, which a repeat must match."""
        text = json.dumps([self.request_digest, *content], sort_keys=True)
        return replace(self, request_digest=hashlib.sha256(text.encode()).hexdigest())

    def earlier_resource(self, db: Session) -> str | None:
        if self.token is None:
            return None
        earlier = db.get(IdempotencyRecord, (self.key_id, self.token), populate_existing=True)
        if earlier is None or earlier.created_at < now() - LIFETIME:
            return None
        if earlier.request_digest != self.request_digest:
            raise InvalidInputError("idempotency_key_reused")
        return earlier.resource_id

    def remember(self, db: Session, resource_id: str) -> None:
        if self.token is None:
            return
        db.execute(delete(IdempotencyRecord).where(IdempotencyRecord.created_at < now() - LIFETIME))
        db.add(IdempotencyRecord(**asdict(self), resource_id=resource_id))


async def _idempotent_request(
    request: Request,
    caller: CurrentCaller,
    token: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            max_length=255,
            description="Makes a retry safe: for 24 hours, a repeat returns the first result.",
        ),
    ] = None,
) -> IdempotentRequest:
    return IdempotentRequest(caller.key_id, token or None, request.scope["path"])


CurrentIdempotency = Annotated[IdempotentRequest, Depends(_idempotent_request)]
