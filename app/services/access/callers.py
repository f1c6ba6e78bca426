"""Who is calling, and what they may do."""

import hashlib
import math
import time
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.database.scope import Scope
from app.infra.errors import ForbiddenError, InvalidInputError, NotAuthenticatedError
from app.infra.web.schemas import Name
from app.services.access.records import KeyRecord

Role = Literal["predict", "score", "train", "admin", "monitor"]
# The roles whose calls each may make.
_INCLUDES: dict[str, frozenset[Role]] = {
    "predict": frozenset({"predict"}),
    "score": frozenset({"predict", "score"}),
    "train": frozenset({"predict", "score", "train"}),
    "admin": frozenset({"predict", "score", "train", "admin", "monitor"}),
    "monitor": frozenset({"monitor"}),
}
_NAME = TypeAdapter(Name)


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str
    role: str
    workspace: str
    # None is every model.
    models: frozenset[str] | None
    expires_at: float
    scope: Scope

    def has_role(self, role: Role) -> bool:
        return role in _INCLUDES[self.role]

    def authorise_role(self, role: Role) -> None:
        if time.time() >= self.expires_at:
            raise NotAuthenticatedError("key_expired")
        if not self.has_role(role):
            raise ForbiddenError("role_too_low", needed=role, held=self.role)

    def authorise_model(self, name: str) -> None:
        if self.models is not None and name not in self.models:
            raise ForbiddenError("model_not_allowed", models=sorted(self.models))

    def in_workspace(self, header: bytes) -> Self:
        """Only an admin may name another workspace than the key's own."""
        try:
            name = _NAME.validate_python(header.decode())
        except ValueError:
            raise InvalidInputError("invalid_request.workspace") from None
        if name != self.workspace and not self.has_role("admin"):
            raise ForbiddenError("workspace_not_allowed", workspace=self.workspace)
        return replace(self, workspace=name, scope=replace(self.scope, workspace=name))


def digest_of(secret: bytes) -> str:
    # Keys are random and long, so a slow password hash would add nothing but delay.
    return hashlib.sha256(secret).hexdigest()


def find_caller(db: Session, digest: str) -> Caller:
    key = db.scalar(select(KeyRecord).where(KeyRecord.digest == digest))
    if key is None or key.revoked_at is not None:
        raise NotAuthenticatedError("invalid_key")
    models = None if key.models is None else frozenset(key.models)
    roles = _INCLUDES[key.role]
    return Caller(
        key_id=key.id,
        role=key.role,
        workspace=key.workspace,
        models=models,
        expires_at=math.inf if key.expires_at is None else key.expires_at.timestamp(),
        scope=Scope(
            key.workspace,
            key.owner,
            is_own_only=models is not None or "train" not in roles,
            models=models,
            is_admin="admin" in roles,
            reads_rows="score" in roles,
        ),
    )
