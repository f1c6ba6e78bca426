"""Trained models. A person can't be taken out of one, so it goes, or is trained again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.infra.messages.message import Message
from app.services.datasets.records import LineageRecord
from app.services.erasure import rows
from app.services.erasure.retraining import differences, load_retraining, retrain
from app.services.erasure.schemas import (
    ErasureReport,
    PersonalData,
    PersonalVersion,
    VersionOutcome,
)
from app.services.erasure.stores.store import Excerpt, Store, Work
from app.services.jobs.records import JobRecord
from app.services.registry.aliases import delete_alias, get_alias, replace_version, way_back
from app.services.registry.records import HELD_OUT, AliasRecord, VersionBlobRecord, VersionRecord
from app.services.registry.versions import add_version, delete_version, get_version
from app.tables.headers import match_headers, renames_for

_GONE = ("deleted", "not_retrained")


class VersionStore(Store[VersionRecord]):
    records = (VersionRecord, VersionBlobRecord)

    def find(self, db: Session) -> dict[str, VersionRecord]:
        """Those that were trained on a dataset that holds the person, oldest of a model first."""
        is_user = select(LineageRecord).where(
            LineageRecord.workspace == VersionRecord.workspace,
            LineageRecord.model == VersionRecord.model,
            LineageRecord.version == VersionRecord.number,
            LineageRecord.dataset_id.in_(self.search.holders),
        )
        query = select(VersionRecord).where(is_user.exists())
        query = query.order_by(VersionRecord.model, VersionRecord.number)
        return {each.id: each for each in db.scalars(query.options(undefer(VersionRecord.request)))}

    def export(self, db: Session, found: PersonalData) -> Iterable[Excerpt]:
        aliases = _aliases_by_version(db)
        for version in filter(self._has_learned, self.find(db).values()):
            entry = PersonalVersion(
                model=version.model,
                version=version.number,
                aliases=aliases[version.id],
                held_out=[],
            )
            found.versions.append(entry)
            read = partial(VersionBlobRecord.read, owner=version.id, name=HELD_OUT)
            yield Excerpt(read, rows.held_out_of, self._stacked_rows(version), entry.held_out)

    def to_prepare(self, db: Session) -> dict[str, Callable[[Session], Work]]:
        aliases = _aliases_by_version(db)
        return {
            id: partial(self._load, version)
            for id, version in self.find(db).items()
            if aliases[id] or not self._has_learned(version)
        }

    def describe(self, db: Session, report: ErasureReport) -> None:
        aliases, lost = _aliases_by_version(db), []
        for id, version in self.find(db).items():
            entry = VersionOutcome(
                model=version.model, version=version.number, aliases=aliases[id], outcome="deleted"
            )
            report.versions.append(entry)
            if not self._has_learned(version):
                entry.outcome = "kept"
            elif entry.aliases and isinstance(reason := self.prepared[id], Message):
                entry.outcome, entry.reason = "not_retrained", reason
                lost += [Message("alias.name", alias=a, model=entry.model) for a in entry.aliases]
            elif entry.aliases:
                entry.outcome = "retrained"
                report.notices += differences(version, self.prepared[id][1])
        if lost:
            report.notices.insert(0, Message("aliases_lost", aliases=lost))
        if stranded := self._stranded(db, report):
            names = [Message("alias.name", alias=a.name, model=a.model) for a, _ in stranded]
            report.notices.append(Message("rollback_lost", aliases=names))

    def erase(self, db: Session, report: ErasureReport, job: JobRecord) -> None:
        for alias, number in self._stranded(db, report):
            alias.erased_version = number
        for (id, version), entry in zip(self.find(db).items(), report.versions, strict=True):
            if entry.outcome == "kept":
                VersionBlobRecord.replace(db, id, HELD_OUT, self.prepared[id])
                version.report = self.search.redacted(version.report, version.request)
                continue
            if entry.outcome == "retrained":
                request, content = self.prepared[id]
                successor = add_version(db, version.model, content, request=request, job=job)
                entry.new_version = successor.number
                replace_version(db, version, successor, by=job.key_id)
            else:
                for name in entry.aliases:
                    delete_alias(db, get_alias(db, version.model, name), by=job.key_id)
            delete_version(db, version, by=job.key_id)

    def _stranded(self, db: Session, report: ErasureReport) -> list[tuple[AliasRecord, int]]:
        """Aliases that will have nothing to roll back to, and where each would have gone."""
        gone = {(v.model, v.version) for v in report.versions if v.outcome in _GONE}
        stranded = []
        for alias in db.scalars(
            select(AliasRecord).where(AliasRecord.model.in_({m for m, _ in gone}))
        ):
            earlier = [(alias.model, number) for number in way_back(db, alias)]
            if earlier and gone.issuperset(earlier) and (alias.model, alias.version) not in gone:
                stranded.append((alias, earlier[-1][1]))
        return stranded

    def _load(self, found: VersionRecord, db: Session) -> Work:
        version = get_version(db, found.model, found.number)
        if self._has_learned(version):
            return partial(retrain, load_retraining(db, version, self.prepared, self.settings))
        inputs = VersionBlobRecord.read(db, version.id, HELD_OUT), self._stacked_rows(version)
        return lambda in_child, span: in_child(rows.held_out_without, inputs, span)

    def _has_learned(self, version: VersionRecord) -> bool:
        """False only if it is certain that training skipped the person, for want of a target."""
        if version.task == "forecast":
            return True
        for id in version.dataset_ids:
            if cells := self.search.results[id].cells:
                renames = renames_for(cells[0], version.request.get("columns", {}))
                header = match_headers([version.target], cells[0], renames).found
                if not header or any(row[header[version.target]] is not None for row in cells):
                    return True
        return False

    def _stacked_rows(self, version: VersionRecord) -> list[int]:
        """The person's rows in the one table that the version's datasets make."""
        theirs, start = [], 0
        for result in (self.search.results[id] for id in version.dataset_ids):
            theirs += [start + row for row in result.rows]
            start += result.row_count
        return theirs


def _aliases_by_version(db: Session) -> dict[str, list[str]]:
    held = defaultdict(list)
    pairs = db.execute(select(VersionRecord.id, AliasRecord.name).join(AliasRecord))
    for id, name in sorted(pairs):
        held[id].append(name)
    return held
