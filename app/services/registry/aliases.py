"""Names that point at a version, and remember where they pointed before."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.database import changes
from app.infra.errors import ConflictError, NotFoundError
from app.services.events.service import record_event
from app.services.registry.questions import Question
from app.services.registry.records import AliasRecord, VersionRecord
from app.services.registry.versions import (
    check_model_exists,
    find_model,
    get_version,
    version_numbers,
)

PRODUCTION = "production"
HISTORY_LENGTH = 50


def get_alias(db: Session, model: str, name: str) -> AliasRecord:
    if (alias := _find(db, model, name)) is None:
        check_model_exists(db, model)
        raise NotFoundError("alias_not_found", model=model, name=name)
    return alias


def check_question(db: Session, model: str, name: str, question: Question) -> None:
    """Refuse to move the alias to a version that answers `question`, if it now answers another."""
    if (alias := _find(db, model, name)) is None:
        return
    held = get_version(db, model, alias.version)
    if not (current := Question.of(held.report, held.request)).matches(question):
        raise ConflictError(
            "different_question",
            name=name,
            version=held.number,
            current=current.message,
            other=question.message,
        )


def set_alias(
    db: Session, name: str, version: VersionRecord, *, by: str, force: bool = False
) -> AliasRecord:
    if not force:
        check_question(db, version.model, name, Question.of(version.report, version.request))
    alias = _find(db, version.model, name)
    if alias is None:
        # It may have been deleted a moment ago, and still be cached as another version.
        if (model := find_model(db, version.model)) and model.last_number > 1:
            changes.announce(db)
        alias = AliasRecord(
            model=version.model, name=name, version=version.number, earlier_versions=[]
        )
        db.add(alias)
        _record(db, "alias.moved", alias, by=by, previous_version=None)
    elif alias.version != version.number:
        _move(db, alias, version.number, [*alias.earlier_versions, alias.version], by=by)
    else:
        # This may repeat a move that is still being acknowledged, so it waits just as long.
        changes.announce(db)
    return alias


def roll_back(db: Session, alias: AliasRecord, *, by: str) -> None:
    """Go back to the last version that the alias held and that still exists."""
    earlier = way_back(db, alias)
    if not earlier and alias.erased_version is not None:
        raise ConflictError(
            "nothing_to_roll_back.erased", name=alias.name, version=alias.erased_version
        )
    if not earlier:
        raise ConflictError("nothing_to_roll_back", name=alias.name)
    _move(db, alias, earlier[-1], earlier[:-1], by=by)


def way_back(db: Session, alias: AliasRecord) -> list[int]:
    stored = set(version_numbers(db, alias.model)) - {alias.version}
    return [number for number in alias.earlier_versions if number in stored]


def replace_version(db: Session, old: VersionRecord, new: VersionRecord, *, by: str) -> None:
    """Put `new` wherever an alias points, or once pointed, at `old`. It is no step to undo."""
    for alias in db.scalars(select(AliasRecord).filter_by(model=old.model)).all():
        earlier = [new.number if each == old.number else each for each in alias.earlier_versions]
        if alias.version == old.number:
            _move(db, alias, new.number, earlier, by=by)
        else:
            alias.earlier_versions = earlier


def delete_alias(db: Session, alias: AliasRecord, *, by: str) -> None:
    db.delete(alias)
    changes.announce(db)
    _record(db, "alias.deleted", alias, by=by)


def _find(db: Session, model: str, name: str) -> AliasRecord | None:
    return db.scalar(select(AliasRecord).filter_by(model=model, name=name))


def _move(db: Session, alias: AliasRecord, number: int, earlier: list[int], *, by: str) -> None:
    previous = alias.version
    alias.version, alias.earlier_versions = number, earlier[-HISTORY_LENGTH:]
    changes.announce(db)
    _record(db, "alias.moved", alias, by=by, previous_version=previous)


def _record(db: Session, type: str, alias: AliasRecord, *, by: str, **more: object) -> None:
    record_event(
        db, type, by=by, model=alias.model, alias=alias.name, version=alias.version, **more
    )
