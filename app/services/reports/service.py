"""Reads what a plot needs in the API process, and draws it in a capped child."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from app.infra import child_process
from app.infra.errors import ForbiddenError, InvalidInputError, NotFoundError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.infra.web.bodies import decode
from app.services.access.callers import Caller
from app.services.registry import versions, views
from app.services.registry.disclosure import sees_rows
from app.services.registry.questions import Question
from app.services.registry.records import ARTIFACT, VersionBlobRecord
from app.services.registry.schemas import Version
from app.services.reports.card import write_card
from app.services.reports.plots.catalog import PLOTS, PlotData, PlotName, plots_of
from app.services.serving.forecasts.schemas import ForecastRequest

PRELOAD = (__name__, "app.services.reports.plots.drawing")


def find_subjects(db: Session, name: str, version: str, against: str | None) -> list[PlotData]:
    """The version and, if there is one, the version to overlay. Their blobs are not read."""
    first = _find_subject(db, name, version)
    if against is None:
        return [first]
    second = _find_subject(db, name, against)
    if not _are_comparable(first.version, second.version):
        raise InvalidInputError(
            "not_comparable.question", first=first.version.version, second=second.version.version
        )
    return [first, second]


def may_see_rows(caller: Caller, subjects: Sequence[PlotData]) -> bool:
    return caller.has_role("train") and all(subject.rows_visible for subject in subjects)


def authorise_rows(caller: Caller, subjects: Sequence[PlotData]) -> None:
    caller.authorise_role("train")
    if not may_see_rows(caller, subjects):
        raise ForbiddenError("rows_not_allowed")


def require_plot(plot: PlotName, subjects: Sequence[PlotData]) -> None:
    if plot not in (available := plots_of(*subjects, with_rows=True)):
        raise NotFoundError("plot_not_found", plot=plot, available=available)


def with_blobs(db: Session, subject: PlotData, plots: Sequence[PlotName]) -> PlotData:
    name, number = subject.version.model, subject.version.version
    owner = versions.get_version(db, name, number).id
    blobs = {
        blob: versions.read_artifact(db, name, number)
        if blob == ARTIFACT
        else VersionBlobRecord.read(db, owner, blob)
        for blob in {PLOTS[plot].blob for plot in plots}
        if blob is not None
    }
    return replace(subject, blobs=blobs)


def _find_subject(db: Session, name: str, reference: str) -> PlotData:
    record = versions.get_version(db, name, reference)
    curves = versions.read_curves(db, record)
    return PlotData(
        views.describe_versions(db, name, [record])[0], curves, rows_visible=sees_rows(record)
    )


def _are_comparable(*pair: Version) -> bool:
    first, second = (Question.of(dict(each), each.request) for each in pair)
    flagged = {getattr(each, "positive_class", None) for each in pair}
    return first.matches(second) and len(flagged) == 1


def in_child(settings: Settings, draw: Callable[..., str], *arguments: object) -> str:
    """Run one of the `draw_` functions, which load matplotlib."""
    limits = child_process.Limits(
        Message("activity.drawing"), "PLOT", settings.plot_seconds, settings.plot_memory_mb
    )
    return child_process.run(limits, draw, *arguments)


def draw_plot(plot: PlotName, subjects: Sequence[PlotData]) -> str:
    from app.services.reports.plots import drawing

    return drawing.draw(plot, subjects)


def draw_card(plots: Sequence[PlotName], subject: PlotData) -> str:
    return write_card(subject.version, {plot: draw_plot(plot, [subject]) for plot in plots})


def draw_sent_series(body: bytes) -> str:
    from app.services.reports.plots import drawing

    request = decode(ForecastRequest, body)
    if len(request.series) > 1:
        raise InvalidInputError("too_many_series.plot")
    return drawing.draw_sent_series(request)
