from sqlalchemy.orm import Session

from app.services.events.records import EventRecord


def record_event(db: Session, type: str, *, by: str | None, **data: object) -> None:
    """`by` is the id of the key that asked. `data` holds ids and numbers, never a cell's value."""
    db.add(EventRecord(type=type, key_id=by, data=data))
