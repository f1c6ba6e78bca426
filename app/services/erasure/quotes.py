"""Takes a person's cells out of the notices and errors that quote them."""

import re
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Text, cast, or_, select
from sqlalchemy.orm import Session, undefer

from app.services.datasets.records import DatasetRecord
from app.services.erasure.search import Search
from app.services.jobs.records import JobRecord
from app.services.registry.records import VersionRecord
from app.tables.cells import read_label
from app.tables.wording import quoted

ERASED = "[erased]"
# The fields of notices and errors that hold words for people.
WORDED = ("message", "detail", "reason")


class Redactor:
    """A message always puts a cell in quotation marks, so the id 7 is not taken for row 7."""

    def __init__(self, search: Search) -> None:
        person = str(search.request.person)
        self._ids = {person, read_label(person) or person}
        self._cells = {id: each.own_texts for id, each in search.findings.items() if each.rows}

    def redacted(self, document: Any, about: object) -> Any:
        """A JSON document without the id, or the person's text in any dataset named in `about`."""
        named = str(about)
        cells = [text for id, texts in self._cells.items() if id in named for text in texts]
        return _without(_pattern([*self._ids, *cells]), document)


def _without(pattern: re.Pattern[str], value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without(pattern, each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_without(pattern, each) for each in value]
    return pattern.sub(ERASED, value) if key in WORDED and isinstance(value, str) else value


def _pattern(texts: Iterable[str]) -> re.Pattern[str]:
    forms = {form for text in texts for form in (quoted(text), repr(text))}
    return re.compile("|".join(map(re.escape, sorted(forms))), re.IGNORECASE)


def redact_messages(db: Session, search: Search, kept: Iterable[VersionRecord]) -> None:
    """Every job is looked at, as a job's error outlives the dataset that it quotes."""
    redactor = Redactor(search)
    for dataset in db.scalars(select(DatasetRecord)).all():
        dataset.notices = redactor.redacted(dataset.notices, dataset.id)
    for version in kept:
        version.report = redactor.redacted(version.report, version.request)
    quoting = or_(*(cast(each, Text).contains("'") for each in (JobRecord.result, JobRecord.error)))
    jobs = select(JobRecord).where(quoting).options(undefer(JobRecord.arguments))
    for job in db.scalars(jobs).all():
        about = job.arguments, job.result
        job.result, job.error = redactor.redacted([job.result, job.error], about)
