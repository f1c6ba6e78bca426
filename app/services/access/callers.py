"""Who is calling, and what they may do."""

import time
from dataclasses import dataclass
from typing import Literal, get_args

from app.infra.errors import ForbiddenError, NotAuthenticatedError

Role = Literal["predict", "train", "admin"]
_RANKS = {role: rank for rank, role in enumerate(get_args(Role))}


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str
    role: str
    # None is every model.
    models: frozenset[str] | None
    expires_at: float

    def has_role(self, role: Role) -> bool:
        return _RANKS[self.role] >= _RANKS[role]

    def authorise_role(self, role: Role) -> None:
        if time.time() >= self.expires_at:
            raise NotAuthenticatedError("key_expired")
        if not self.has_role(role):
            raise ForbiddenError("role_too_low", needed=role, held=self.role)

    def authorise_model(self, name: str) -> None:
        if self.models is not None and name not in self.models:
            raise ForbiddenError("model_not_allowed", models=sorted(self.models))
