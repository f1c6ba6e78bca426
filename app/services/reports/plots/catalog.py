"""The plots that exist, and which versions have them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from app.infra.messages.wording import phrase
from app.services.registry.records import ARTIFACT, HELD_OUT
from app.services.registry.schemas import PredictorVersion, Version

# A point that stands for fewer rows than this would come close to showing one person.
ROWS_PER_POINT = 10
DEFAULT_HORIZON = 5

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
class PlotData:
    """What a plot is drawn from. It is read in the API process and sent to a child."""

    version: Version
    # {name: {"x": [...], "y": [...]}}
    curves: dict[str, dict[str, list[float]]]
    # Only those that the wanted plots need.
    blobs: dict[str, bytes] = field(default_factory=dict)
    # For a forecast: which series, or else the first, and how far ahead.
    series: str | None = None
    horizon: int = DEFAULT_HORIZON
    # Whether the caller may read the rows that it learned from.
    rows_visible: bool = True

    @property
    def label(self) -> str:
        return phrase("plot.version", number=self.version.version, algorithm=self.version.algorithm)


@dataclass(frozen=True)
class PlotKind:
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
    "predicted-vs-actual": PlotKind(_has_task("regression"), HELD_OUT, shows_rows=True),
    "confusion": PlotKind(_has_task("classification"), HELD_OUT),
    "importance": PlotKind(lambda subject: subject.version.task != "forecast"),
    "calibration": PlotKind(_has_two_groups, HELD_OUT),
    "relative-error": PlotKind(_has_task("regression"), HELD_OUT, shows_rows=True),
    "fitness": PlotKind(_has_curve("fitness")),
    "loss": PlotKind(_has_curve("loss")),
    "spread": PlotKind(_has_curve("spread")),
    "penalty": PlotKind(_has_curve("penalty")),
    "forecast": PlotKind(_has_task("forecast"), ARTIFACT, shows_rows=True),
    "fit-error": PlotKind(_has_task("forecast"), ARTIFACT, shows_rows=True),
}


def plots_of(*subjects: PlotData, with_rows: bool) -> list[PlotName]:
    """Those that at least one of the versions has."""
    return [
        name
        for name, kind in PLOTS.items()
        if (with_rows or not kind.shows_rows) and any(map(kind.applies, subjects))
    ]


def title_of(plot: PlotName) -> str:
    return phrase(f"plot_title.{plot}")


def caption_of(plot: PlotName) -> str:
    return phrase(f"plot_caption.{plot}")
