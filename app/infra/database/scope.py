"""Whose records a query reaches. The rule is added to every ORM statement, so none can forget it.

The guard sets the scope for a call, and the runner for a job. Without one, a statement on a
workspace's records fails.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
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

    workspace: Mapped[str]

    def __init__(self, **fields: Any) -> None:
        if "workspace" not in fields:
            fields["workspace"] = current_scope.get().workspace
        super().__init__(**fields)

    @classmethod
    def in_reach(cls, scope: Scope) -> sa.ColumnElement[bool]:
        return cls.workspace == scope.workspace


class OwnedRecord(WorkspaceRecord):
    __abstract__ = True

    owner: Mapped[str] = mapped_column(default=lambda: current_scope.get().owner, index=True)

    @classmethod
    def in_reach(cls, scope: Scope) -> sa.ColumnElement[bool]:
        in_workspace = super().in_reach(scope)
        return in_workspace & (cls.owner == scope.owner) if scope.is_own_only else in_workspace


def confine(statement: ORMExecuteState) -> None:
    """A session's `do_orm_execute` listener."""
    if statement.is_orm_statement and not (statement.is_column_load or statement.is_insert):
        criteria = _criteria(current_scope.get(None), Record.registry.mappers)
        statement.statement = statement.statement.options(*criteria)


@lru_cache(maxsize=1024)
def _criteria(scope: Scope | None, mappers: frozenset[Any]) -> list[Any]:
    if scope is not None and scope.workspace is None:
        return []
    unset = sa.bindparam("workspace", type_=sa.Text, callable_=_refuse, unique=True)
    return [
        with_loader_criteria(
            record,
            record.workspace == unset if scope is None else record.in_reach(scope),
            include_aliases=True,
            propagate_to_loaders=False,
        )
        for mapper in mappers
        if issubclass(record := mapper.class_, WorkspaceRecord)
    ]


def _refuse() -> NoReturn:
    raise LookupError("A workspace's records were queried outside any scope")
