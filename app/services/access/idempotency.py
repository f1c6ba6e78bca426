"""`Idempotency-Key`: a repeated request gets the resource that the first one made."""

import hashlib
import hmac
import json
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Annotated, Self

from fastapi import Depends, Header, Request
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.infra.database.records import now
from app.infra.errors import InvalidInputError
from app.services.access.guard import WORKSPACE_HEADER, CurrentCaller, secret_in
from app.services.access.records import IdempotencyRecord

LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class IdempotentRequest:
    """One caller's try at one request. Without a token it finds and remembers nothing."""

    key_id: str
    token: str | None
    request_digest: str
    caller_secret: bytes = field(repr=False)
    salt: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)

    def of(self, *content: object) -> Self:
        """Add the request's JSON-ready content, which a repeat must match."""
        text = json.dumps([self.request_digest, *content], sort_keys=True)
        return replace(self, request_digest=hashlib.sha256(text.encode()).hexdigest())

    def privately(self) -> Self:
        """For content that could be guessed from its digest. The caller's key is not stored."""
        return self.of(self.caller_secret.decode("latin-1"))

    def earlier_resource(self, db: Session) -> str | None:
        return earlier.resource_id if (earlier := self._earlier(db)) else None

    def remember(self, db: Session, resource_id: str) -> None:
        if self.token is None:
            return
        db.execute(delete(IdempotencyRecord).where(IdempotencyRecord.created_at < now() - LIFETIME))
        db.add(
            IdempotencyRecord(
                key_id=self.key_id,
                token=self.token,
                request_digest=self.request_digest,
                resource_id=resource_id,
                salt=self.salt,
            )
        )

    def once(self, db: Session, make: Callable[[], str]) -> str:
        """The id that `make` gives, now or at the first try. `db` must be a writer."""
        if (id := self.earlier_resource(db)) is None:
            self.remember(db, id := make())
        return id

    def new_secret(self, db: Session) -> str:
        """A random secret that a repeat gets again, though the database alone can't give it."""
        salt = str(earlier.salt) if (earlier := self._earlier(db)) else self.salt
        digest = hmac.digest(self.caller_secret, salt.encode(), "sha256")
        return urlsafe_b64encode(digest).decode().rstrip("=")

    def _earlier(self, db: Session) -> IdempotencyRecord | None:
        if self.token is None:
            return None
        earlier = db.get(IdempotencyRecord, (self.key_id, self.token), populate_existing=True)
        if earlier is None or earlier.created_at < now() - LIFETIME:
            return None
        if earlier.request_digest != self.request_digest:
            raise InvalidInputError("idempotency_key_reused")
        return earlier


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
    headers = request.headers
    place = headers.get(WORKSPACE_HEADER, "") + request.scope["path"]
    secret = secret_in(headers["authorization"].encode("latin-1"))
    return IdempotentRequest(caller.key_id, token or None, place, secret)


CurrentIdempotency = Annotated[IdempotentRequest, Depends(_idempotent_request)]
