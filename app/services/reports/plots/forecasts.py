"""Plots of one series: its forecast with a band, and the errors of the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from app.engine.arrays import IntArray
from app.infra.errors import InvalidInputError
from app.infra.messages.wording import phrase
from app.predictors.artifact import Artifact
from app.predictors.forecasts.answers import Series, SeriesForecast
from app.predictors.forecasts.forecaster import Forecaster
from app.services.registry.records import ARTIFACT
from app.services.reports.plots.canvas import COLOURS, INK, MARKERS, MUTED, note_sample, shortened
from app.services.reports.plots.catalog import PlotData
from app.tables.periods.calendar import Calendar

COVERAGE = 0.9
MAX_PAST = 200
MAX_MARKED = 40
# The letters that fit side by side under the plot.
AXIS_LETTERS = 50


@dataclass(frozen=True)
class Projection:
    """A series and what one method makes of it."""

    label: str
    series: Series
    answer: SeriesForecast
    coverage: float

    @classmethod
    def of(cls, subject: PlotData) -> "Projection":
        forecaster = Forecaster.from_artifact(Artifact.from_bytes(subject.blobs[ARTIFACT]))
        wanted = str(forecaster.series[0].id) if subject.series is None else subject.series
        answer = forecaster.forecast(subject.horizon, COVERAGE, [wanted])[0]
        series = next(one for one in forecaster.series if one.id == answer["id"])
        return cls(subject.label, series, answer, COVERAGE)

    @property
    def calendar(self) -> Calendar:
        return self.series.calendar or Calendar()

    def periods(self, start: int, stop: int) -> IntArray:
        """The numbers of the periods from `start` to before `stop`, where the latest is 0."""
        series = self.series
        last = series.last_period if series.calendar else len(series.values)
        return last + self.calendar.step * np.arange(start, stop)

    @property
    def past(self) -> IntArray:
        return self.periods(1 - min(len(self.series.values), MAX_PAST), 1)


def forecast(figure: Figure, subjects: Sequence[PlotData]) -> None:
    draw_projections(figure, _projections(subjects), subjects[0].version.target)


def draw_projections(figure: Figure, projections: Sequence[Projection], quantity: str) -> None:
    axes = figure.add_subplot()
    for index, one in enumerate(projections):
        actual, answer, colour = one.series.values[-MAX_PAST:], one.answer, COLOURS[index]
        marker = "o" if len(actual) <= MAX_MARKED else ""
        name = None if index else phrase("plot.actual")
        axes.plot(one.past, actual, color=INK, marker=marker, markersize=4, label=name, zorder=3)
        axes.plot(one.past, answer["fitted"][-MAX_PAST:], ":", color=colour)
        # The forecast and its band open out from the latest value.
        ahead = one.periods(0, len(answer["values"]) + 1)
        values, low, high = (
            np.array([actual[-1], *part], dtype=np.float64)
            for part in (answer["values"], answer["low"], answer["high"])
        )
        alone = len(projections) == 1
        marker = MARKERS[index] if len(ahead) <= MAX_MARKED else ""
        name = phrase("plot.forecast") if alone else one.label
        axes.plot(ahead, values, color=colour, marker=marker, markersize=4, label=name)
        name = phrase("plot.range", percent=100 * one.coverage) if alone else None
        axes.fill_between(ahead, low, high, color=colour, alpha=0.16, linewidth=0, label=name)
    axes.set_ylabel(shortened(quantity, 32))
    _finish(axes, projections[0])


def fit_error(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes, projections = figure.add_subplot(), _projections(subjects)
    for one, colour, marker in zip(projections, COLOURS, MARKERS, strict=False):
        errors = np.array(one.answer["diagnostics"]["relative_errors"][-MAX_PAST:], np.float64)
        axes.plot(one.past, errors, color=colour, marker=marker, markersize=4, label=one.label)
    axes.axhline(0, color=MUTED, linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel(phrase("plot.relative_error"))
    _finish(axes, projections[0])


def _projections(subjects: Sequence[PlotData]) -> list[Projection]:
    first, *others = subjects
    projections = [Projection.of(first)]
    for other in others:
        # Its own first series may be another one.
        projections.append(Projection.of(replace(other, series=str(projections[0].series.id))))
    if len({(one.calendar.unit, len(one.calendar.parts)) for one in projections}) > 1:
        raise InvalidInputError("not_comparable.periods")
    return projections


def _finish(axes: Axes, projection: Projection) -> None:
    """Label as many periods as fit, and say what is shown."""
    calendar, series = projection.calendar, projection.series
    start, stop = (
        axes.dataLim.intervalx if np.isfinite(axes.dataLim.x0) else projection.past[[0, -1]]
    )
    periods = np.arange(round(start), round(stop) + 1, calendar.step)
    width = len(shortened(calendar.label(periods[-1])).encode()) + 3
    ticks = periods[:: -(-len(periods) // max(2, AXIS_LETTERS // width))]
    axes.set_xticks(ticks, [shortened(label) for label in calendar.labels(ticks)])
    note_sample(axes, len(projection.past), len(series.values), "plot.latest_values")
    if series.id is not None and shortened(str(series.id), 32) != axes.get_ylabel():
        axes.set_title(shortened(str(series.id), 32), loc="left", fontsize=10)
