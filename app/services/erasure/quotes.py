"""Takes a person's cells out of the notices and errors that quote them."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Text, cast, or_, select
from sqlalchemy.orm import Session, undefer

from app.infra.messages.message import Cell, without_cells
from app.services.datasets.records import DatasetRecord
from app.services.erasure.search import Search
from app.services.jobs.records import JobRecord
from app.services.registry.records import VersionRecord
from app.tables.cells import read_label
from app.tables.keys import match_key

ERASED = "[erased]"


def redact_messages(db: Session, search: Search, kept: Iterable[VersionRecord]) -> None:
    """Every job is looked at, as a job's error outlives the dataset that it quotes."""
    person = str(search.request.person)
    own = {id: each.own_texts for id, each in search.findings.items() if each.rows}

    def redacted(document: Any, about: object) -> Any:
        named = str(about)
        texts = [text for id, texts in own.items() if id in named for text in texts]
        keys = {match_key(Cell(text).text or "") for text in (person, read_label(person), *texts)}
        return without_cells(document, lambda text: match_key(text) in keys)

    for dataset in db.scalars(select(DatasetRecord)).all():
        dataset.notices = redacted(dataset.notices, dataset.id)
    for version in kept:
        version.report = redacted(version.report, version.request)
    quoting = or_(
        *(cast(each, Text).contains('"cell"') for each in (JobRecord.result, JobRecord.error))
    )
    jobs = select(JobRecord).where(quoting).options(undefer(JobRecord.arguments))
    for job in db.scalars(jobs).all():
        job.result, job.error = redacted([job.result, job.error], (job.arguments, job.result))
