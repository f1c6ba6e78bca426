"""Whose records a query reaches. The rule is added to every ORM statement, so none can forget it.

The guard sets the scope for a call, and the runner for a job. Without one, a statement on a
workspace's records fails.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NoReturn

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, ORMExecuteState, mapped_column, with_loader_criteria

from app.infra.database.records import Record

DEFAULT_WORKSPACE = "default"


@dataclass(frozen=True, slots=True)
class Scope:
    # None is every workspace, for the service's own housekeeping.
    workspace: str | None
    # Whose the datasets and jobs are that get made.
    owner: str | None = None
    # Other owners' datasets and jobs are out of reach.
    is_own_only: bool = False
    # None is every model.
    models: frozenset[str] | None = None
    is_admin: bool = True
    reads_rows: bool = True

    def sees_rows_of(self, owner: str | None) -> bool:
        """None stands for several owners."""
        return not self.is_own_only or (self.reads_rows and owner == self.owner)


current_scope: ContextVar[Scope] = ContextVar("scope")


@contextmanager
def within(scope: Scope) -> Iterator[None]:
    token = current_scope.set(scope)
    try:
        yield
    finally:
        current_scope.reset(token)


def whole_workspace() -> AbstractContextManager[None]:
    """For a change that must reach every owner's records, whoever asked for it."""
    scope = current_scope.get()
    return within(Scope(scope.workspace, scope.owner))


def every_workspace() -> AbstractContextManager[None]:
    return within(Scope(None))


class WorkspaceRecord(Record):
    __abstract__ = True

    workspace: Mapped[str] = mapped_column()

    def __init__(self, **fields: Any) -> None:
        if "workspace" not in fields:
            fields["workspace"] = current_scope.get().workspace
        super().__init__(**fields)


class OwnedRecord(WorkspaceRecord):
    __abstract__ = True

    owner: Mapped[str] = mapped_column(default=lambda: current_scope.get().owner, index=True)


class ModelBoundRecord(WorkspaceRecord):
    """For the keys that may use its model. One without, such as an erasure, is for admins."""

    __abstract__ = True

    model: Mapped[Any] = mapped_column(sa.Text)


def confine(statement: ORMExecuteState) -> None:
    """A session's `do_orm_execute` listener."""
    is_query = statement.is_select or statement.is_update or statement.is_delete
    if is_query and not statement.is_column_load:
        statement.statement = statement.statement.options(*_criteria(current_scope.get(None)))


@lru_cache(maxsize=1024)
def _criteria(scope: Scope | None) -> list[Any]:
    """Lambdas, because SQLAlchemy does not adapt a plain expression to an alias in a join."""
    only = partial(with_loader_criteria, include_aliases=True, propagate_to_loaders=False)
    if scope is None:
        unset = sa.bindparam("workspace", type_=sa.Text, callable_=_refuse, unique=True)
        return [only(WorkspaceRecord, lambda record: record.workspace == unset)]
    workspace, owner, models = scope.workspace, scope.owner, sorted(scope.models or ())
    if workspace is None:
        return []
    criteria = [only(WorkspaceRecord, lambda record: record.workspace == workspace)]
    if scope.is_own_only:
        criteria.append(only(OwnedRecord, lambda record: record.owner == owner))
    if scope.models is not None:
        criteria.append(only(ModelBoundRecord, lambda record: record.model.in_(models)))
    elif not scope.is_admin:
        criteria.append(only(ModelBoundRecord, lambda record: record.model.is_not(None)))
    return criteria


def _refuse() -> NoReturn:
    raise LookupError("A workspace's records were queried outside any scope")
