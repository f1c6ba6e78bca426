"""Lists come a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.infra.web.schemas import View

Item = TypeVar("Item")
SomePage = TypeVar("SomePage", bound="Page[Any]")


class Page(View, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages together.")


@dataclass(frozen=True)
class Window:
    limit: int
    offset: int

    def of(self, db: Session, query: Select[Item]) -> tuple[Sequence[Item], int]:
        """This page of an ordered query, and the total."""
        total = db.scalars(select(func.count()).select_from(query.order_by(None).subquery())).one()
        return db.scalars(query.limit(self.limit).offset(self.offset)).all(), total

    def page(self, db: Session, query: Select[Any], kind: type[SomePage]) -> SomePage:
        """The same as a response body, for items that are read straight from their records."""
        items, total = self.of(db, query)
        return kind.model_validate({"items": items, "total": total})


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items to return.")] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many items to skip.")] = 0,
) -> Window:
    return Window(limit, offset)


PageWindow = Annotated[Window, Depends(_window)]
