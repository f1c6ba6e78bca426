"""Plots of held-out predictions beside the truth. None grows with the number of rows."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from app.engine.arrays import FloatArray, IntArray
from app.engine.uncertainty.intervals import wilson_bounds
from app.infra.messages.wording import phrase
from app.services.registry.records import HELD_OUT
from app.services.registry.schemas import PredictorVersion
from app.services.reports.plots import canvas
from app.services.reports.plots.canvas import COLOURS, INK, MARKERS, MUTED, shortened
from app.services.reports.plots.catalog import ROWS_PER_POINT, PlotData

MAX_DOTS = 1000
MAX_STEMS = 150
MAX_GROUPS = 10
MAX_CLASSES = 10
Z_95 = 1.96


def predicted_vs_actual(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = figure.add_subplot()
    for subject, colour, marker in zip(subjects, COLOURS, MARKERS, strict=False):
        rows = _held_out(subject, "actual", "predicted")
        shown = _sampled(rows, MAX_DOTS)
        axes.plot(
            shown["actual"],
            shown["predicted"],
            marker,
            color=colour,
            alpha=0.55,
            markersize=5 if len(shown) < 300 else 3,
            markeredgewidth=0,
            label=subject.label,
        )
        canvas.note_sample(axes, len(shown), len(rows), "plot.random_rows")
    _add_diagonal(axes)
    target = shortened(subjects[0].version.target)
    canvas.label_axes(axes, "plot.actual_target", "plot.predicted", target=target)


def relative_error(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = figure.add_subplot()
    for subject, colour, marker in zip(subjects, COLOURS, MARKERS, strict=False):
        rows = (
            _held_out(subject, "actual", "predicted")
            .with_columns(error=(pl.col("predicted") - pl.col("actual")) / pl.col("actual").abs())
            .filter(pl.col("error").is_finite())
        )
        shown = _sampled(rows, MAX_STEMS)
        numbers, errors = shown["row"].to_numpy() + 1, shown["error"].to_numpy()
        axes.vlines(numbers, 0, errors, color=colour, linewidth=0.7, alpha=0.5)
        axes.plot(numbers, errors, marker, color=colour, markersize=3, label=subject.label)
        canvas.note_sample(axes, len(shown), len(rows), "plot.random_rows")
    axes.axhline(0, color=MUTED, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.label_axes(axes, "plot.row", "plot.relative_error")


def calibration(figure: Figure, subjects: Sequence[PlotData]) -> None:
    axes = figure.add_subplot()
    version = cast(PredictorVersion, subjects[0].version)
    for subject, colour, marker in zip(subjects, COLOURS, MARKERS, strict=False):
        predicted, observed = _predicted_and_observed(subject, version.positive_class)
        x, y, bars = group_means(predicted, observed, are_shares=version.classes is not None)
        axes.errorbar(
            x, y, bars, fmt=marker, color=colour, markersize=5, elinewidth=1, label=subject.label
        )
    if version.classes is None:
        target = shortened(version.target)
        canvas.label_axes(axes, "plot.mean_predicted", "plot.mean_actual", target=target)
    else:
        flagged = version.positive_class
        what = phrase("plot.right") if flagged is None else f"“{shortened(flagged, 14)}”"
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        canvas.label_axes(axes, "plot.stated_chance", "plot.share", outcome=what)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    _add_diagonal(axes)


def group_means(
    predicted: FloatArray, observed: FloatArray, *, are_shares: bool
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Equal groups in the order of `predicted` (n,): both means (g,), and 95% bars (2, g)."""
    count = min(MAX_GROUPS, len(predicted) // ROWS_PER_POINT)
    # Ties are broken at random: in a file sorted by its target, their order would be a pattern.
    order = np.lexsort((np.random.default_rng(0).random(len(predicted)), predicted))
    groups = np.array_split(order, count)
    sizes = np.array([len(group) for group in groups])
    x, y = (
        np.array([values[group].mean() for group in groups]) for values in (predicted, observed)
    )
    if not are_shares:
        radius = Z_95 * np.array([observed[group].std(ddof=1) for group in groups]) / np.sqrt(sizes)
        return x, y, np.array([radius, radius])
    low, high = wilson_bounds(y, sizes, Z_95)
    return x, y, np.maximum([y - low, high - y], 0)


def confusion(figure: Figure, subjects: Sequence[PlotData]) -> None:
    panels = figure.subplots(1, len(subjects), squeeze=False)[0]
    for axes, subject, colour in zip(panels, subjects, COLOURS, strict=False):
        labels, counts = confusion_counts(subject)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        shades = LinearSegmentedColormap.from_list("", ["#f6f8fa", colour])
        axes.pcolormesh(shares, cmap=shades, vmin=0, vmax=1, edgecolor="white", linewidth=2)
        size = float(np.clip(60 / len(labels) / len(subjects), 5, 15))
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.65 else INK
            place = (column + 0.5, row + 0.5)
            axes.text(*place, f"{count:,}", ha="center", va="center", color=ink, size=size)
        ticks, names = np.arange(len(labels)) + 0.5, [shortened(label, 12) for label in labels]
        crowded = len(names) * len(subjects) * max(map(len, names)) > 36
        axes.set_xticks(ticks, names, rotation=90 if crowded else 0)
        axes.set_yticks(ticks, names)
        canvas.label_axes(axes, "plot.predicted", "plot.actual")
        axes.set(ylim=(len(labels), 0), frame_on=False)
        axes.tick_params(length=0, labelcolor=INK)
        axes.grid(False)
        if len(subjects) > 1:
            axes.set_title(subject.label, fontsize=10)


def confusion_counts(subject: PlotData) -> tuple[list[str], IntArray]:
    """Labels (k,) and counts (actual, predicted). The rarest of many classes are counted as one."""
    classes = cast(PredictorVersion, subject.version).classes or []
    rows = _held_out(subject, "actual", "predicted")
    counts = np.zeros((len(classes), len(classes)), dtype=np.int64)
    for actual, predicted, count in rows.group_by("actual", "predicted").len().iter_rows():
        counts[classes.index(actual), classes.index(predicted)] = count
    if len(classes) <= MAX_CLASSES:
        return classes, counts
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: MAX_CLASSES - 1])
    merge = np.eye(len(classes), dtype=np.int64)[kept]
    merge = np.vstack([merge, 1 - merge.sum(axis=0)])
    return [*(classes[index] for index in kept), phrase("plot.others")], merge @ counts @ merge.T


def _held_out(subject: PlotData, *columns: str) -> pl.DataFrame:
    return pl.read_parquet(subject.blobs[HELD_OUT], columns=["row", *columns])


def _sampled(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    """Two versions that were scored on the same rows show the same ones."""
    return rows if len(rows) <= count else rows.sort("row").sample(count, seed=0)


def _predicted_and_observed(
    subject: PlotData, flagged: str | None
) -> tuple[FloatArray, FloatArray]:
    """Values; or the chance of the flagged class, or else of the likeliest, and if it came true."""
    classes = cast(PredictorVersion, subject.version).classes
    if classes is None:
        rows = _held_out(subject, "actual", "predicted")
        return rows["predicted"].to_numpy(), rows["actual"].to_numpy()
    actual = _held_out(subject, "actual")["actual"]
    predicted, observed = np.full(len(actual), -1.0), np.zeros(len(actual))
    # A column at a time: a million rows of a hundred classes would not fit at once.
    for label in classes if flagged is None else [flagged]:
        chances = _held_out(subject, f"probability:{label}").to_series(1).to_numpy()
        observed = np.where(chances > predicted, (actual == label).to_numpy(), observed)
        predicted = np.maximum(predicted, chances)
    return predicted, observed


def _add_diagonal(axes: Axes) -> None:
    ends = (*axes.get_xlim(), *axes.get_ylim())
    span = (min(ends), max(ends))
    axes.plot(span, span, color=MUTED, linewidth=1, zorder=1.5)
    axes.set(xlim=span, ylim=span)
