"""The plots that exist, and which versions have them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from app.services.registry.records import ARTIFACT, HELD_OUT
from app.services.registry.schemas import PredictorVersion
from app.services.reports.plots.subject import PlotData

# A point that stands for fewer rows than this would come close to showing one person.
ROWS_PER_POINT = 10

PlotName = Literal[
    "predicted-vs-actual",
    "relative-error",
    "calibration",
    "confusion",
    "importance",
    "fitness",
    "loss",
    "spread",
    "penalty",
    "forecast",
    "fit-error",
]

CURVE_NAMES: dict[PlotName, str] = {
    "fitness": "fitness_by_generation",
    "loss": "loss_by_epoch",
    "spread": "error_by_spread",
    "penalty": "error_by_penalty",
}


@dataclass(frozen=True)
class PlotKind:
    title: str
    caption: str
    applies: Callable[[PlotData], bool]
    # The version's blob that it is drawn from, if the report and the curves are not enough.
    blob: str | None = None
    shows_rows: bool = False


def _has_task(task: str) -> Callable[[PlotData], bool]:
    return lambda subject: subject.version.task == task


def _has_curve(plot: PlotName) -> Callable[[PlotData], bool]:
    # A setting that was given, not searched for, leaves a curve of one point.
    return lambda subject: len(subject.curves.get(CURVE_NAMES[plot], {}).get("x", ())) > 1


def _has_two_groups(subject: PlotData) -> bool:
    version = subject.version
    return isinstance(version, PredictorVersion) and version.rows.held_out >= 2 * ROWS_PER_POINT


PLOTS: dict[PlotName, PlotKind] = {
    "predicted-vs-actual": PlotKind(
        "Predicted against actual",
        "Each dot is a row that the model had not seen. The nearer the line, the better.",
        _has_task("regression"),
        HELD_OUT,
        shows_rows=True,
    ),
    "confusion": PlotKind(
        "Right and wrong answers",
        "Counts of rows that the model had not seen. Those on the diagonal were right.",
        _has_task("classification"),
        HELD_OUT,
    ),
    "importance": PlotKind(
        "What the model relies on",
        "How much worse it does when a column is shuffled. This shows a link, not a cause.",
        lambda subject: subject.version.task != "forecast",
    ),
    "calibration": PlotKind(
        "Predicted against actual, in groups",
        "Rows with similar predictions are averaged. On the line, predictions are neither too "
        "high nor too low. Bars are 95% confidence intervals.",
        _has_two_groups,
        HELD_OUT,
    ),
    "relative-error": PlotKind(
        "Relative error of each row",
        "Predicted less actual, as a share of actual. Rows whose actual value is 0 have none.",
        _has_task("regression"),
        HELD_OUT,
        shows_rows=True,
    ),
    "fitness": PlotKind(
        "Genetic search",
        "The fitness of each generation's best network, which is 1 / (1 + its error).",
        _has_curve("fitness"),
    ),
    "loss": PlotKind(
        "Training loss",
        "The network's error on the rows that it learned from, after each epoch. It can rise, "
        "even above its start, where weight decay gives up a close fit to noise.",
        _has_curve("loss"),
    ),
    "spread": PlotKind(
        "Error against spread",
        "The GRNN's error at each spread that was tried. The dot marks the least.",
        _has_curve("spread"),
    ),
    "penalty": PlotKind(
        "Error against penalty",
        "The linear model's error at each penalty that was tried. The dot marks the least.",
        _has_curve("penalty"),
    ),
    "forecast": PlotKind(
        "Forecast",
        "The past, the model's fit to it, and the forecast with the range that it should fall in.",
        _has_task("forecast"),
        ARTIFACT,
    ),
    "fit-error": PlotKind(
        "Relative error of the fit",
        "How far the fit is from each past value. Errors on future values are usually larger.",
        _has_task("forecast"),
        ARTIFACT,
    ),
}


def plots_of(*subjects: PlotData, with_rows: bool) -> list[PlotName]:
    """Those that at least one of the versions has."""
    return [
        name
        for name, kind in PLOTS.items()
        if (with_rows or not kind.shows_rows) and any(map(kind.applies, subjects))
    ]
