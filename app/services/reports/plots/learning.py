"""Plots of what a fit did: the columns that it relies on, and the curves of its searches."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from app.infra.messages.wording import phrase
from app.services.registry.schemas import PredictorVersion
from app.services.reports.plots import canvas
from app.services.reports.plots.canvas import COLOURS, DASHES, INK, shortened
from app.services.reports.plots.catalog import CURVE_NAMES, PlotData, PlotName

MAX_BARS = 12
# A curve that falls by more than this factor is drawn on a log scale.
STEEP = 30


def importance(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = figure.add_subplot()
    rises = [
        {each.column: each.importance for each in cast(PredictorVersion, s.version).importance}
        for s in subjects
    ]
    columns = list(dict.fromkeys(column for own in rises for column in own))
    shown = sorted(columns, key=lambda c: -max(own.get(c, -np.inf) for own in rises))[:MAX_BARS]
    height = 0.7 / len(subjects)
    for index, (subject, own) in enumerate(zip(subjects, rises, strict=True)):
        places = np.arange(len(shown)) + (index - (len(subjects) - 1) / 2) * height
        lengths = [own.get(column, 0) for column in shown]
        axes.barh(places, lengths, height, color=COLOURS[index], label=subject.label)
    axes.set_yticks(range(len(shown)), [shortened(column, 26) for column in shown], color=INK)
    # A lone bar should not fill the plot.
    spare = max(0, 4 - len(shown)) / 2
    axes.set_ylim(len(shown) - 0.4 + spare, -0.6 - spare)
    axes.set_xlabel(phrase(f"plot_rise.{subjects[0].version.task}"))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    canvas.note_sample(axes, len(shown), len(columns), "plot.top_columns")


def fitness(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = _curves(figure, subjects, "fitness")
    canvas.label_axes(axes, "plot.generation", "plot.best_fitness")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def loss(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = _curves(figure, subjects, "loss")
    canvas.label_axes(axes, "plot.epoch", "plot.training_loss")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _use_log_scale_if_steep(axes, "y")


def search(figure: Figure, subjects: Sequence[PlotData], plot: PlotName) -> None:
    axes = _curves(figure, subjects, plot)
    for line in list(axes.lines):
        points = np.asarray(line.get_xydata())
        axes.plot(*points[points[:, 1].argmin()], "o", color=line.get_color())
    canvas.label_axes(axes, f"plot_axis.{plot}", "plot.error")
    _use_log_scale_if_steep(axes, "x")


def _curves(figure: Figure, subjects: Sequence[PlotData], plot: PlotName) -> Axes:
    axes = figure.add_subplot()
    for subject, colour, dashes in zip(subjects, COLOURS, DASHES, strict=False):
        if curve := subject.curves.get(CURVE_NAMES[plot]):
            x, y = np.array(sorted(zip(curve["x"], curve["y"], strict=True))).T
            axes.plot(x, y, dashes, color=colour, label=subject.label)
    return axes


def _use_log_scale_if_steep(axes: Axes, which: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    if not (low > 0 and high > STEEP * low):
        return
    axes.set(**{f"{which}scale": "log"})
    axis.set_major_locator(LogLocator(numticks=7))
    # The usual labels are formulas, and formulas are switched off.
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
