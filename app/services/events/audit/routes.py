from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query
from pydantic import AfterValidator
from sqlalchemy import or_, select
from sqlalchemy.orm import with_expression

from app.infra.database.scope import Scope, within
from app.infra.messages.wording import phrase
from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase
from app.services.access.guard import ChosenWorkspace, guarded_router, requires
from app.services.access.records import KeyRecord
from app.services.events.audit.schemas import AuditPage
from app.services.events.records import EventRecord

router = guarded_router("Audit")


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise ValueError(phrase("fault.time_range")) from None


Moment = Annotated[datetime, AfterValidator(_in_utc)]


@router.get("/v1/audit")
@requires("admin")
def list_audit_entries(
    database: AppDatabase,
    window: PageWindow,
    workspace: ChosenWorkspace,
    type: Annotated[str | None, Query(description="Such as `job.failed`, or `job`.")] = None,
    model: str | None = None,
    dataset: str | None = None,
    key_id: str | None = None,
    since: Annotated[Moment | None, Query(description="From this time; UTC by default.")] = None,
    until: Annotated[Moment | None, Query(description="Before this time.")] = None,
) -> AuditPage:
    """Who changed or downloaded what, newest first, in every workspace unless one is chosen.

    Entries outlive the things that they name.
    """
    key_name = select(KeyRecord.name).where(KeyRecord.id == EventRecord.key_id).scalar_subquery()
    query = select(EventRecord).options(with_expression(EventRecord.key_name, key_name))
    if type is not None:
        in_family = EventRecord.type.startswith(f"{type}.", autoescape=True)
        query = query.where(or_(EventRecord.type == type, in_family))
    for field, value in (("model", model), ("dataset", dataset)):
        if value is not None:
            query = query.where(EventRecord.data[field].as_string() == value)
    if key_id is not None:
        query = query.where(EventRecord.key_id == key_id)
    if since is not None:
        query = query.where(EventRecord.at >= since)
    if until is not None:
        query = query.where(EventRecord.at < until)
    with within(Scope(workspace)), database.read() as db:
        return window.page(db, query.order_by(EventRecord.id.desc()), AuditPage)
