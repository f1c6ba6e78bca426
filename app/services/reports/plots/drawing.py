"""What a child process runs. Importing this loads matplotlib."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.figure import Figure

from app.infra.messages.wording import phrase
from app.services.reports.plots import forecasts, learning, outcomes
from app.services.reports.plots.canvas import render
from app.services.reports.plots.catalog import PLOTS, PlotData, PlotName, title_of
from app.services.serving.forecasts.schemas import ForecastRequest
from app.services.serving.forecasts.service import forecast_sent

_DRAW: dict[PlotName, Callable[[Figure, Sequence[PlotData]], None]] = {
    "predicted-vs-actual": outcomes.predicted_vs_actual,
    "relative-error": outcomes.relative_error,
    "calibration": outcomes.calibration,
    "confusion": outcomes.confusion,
    "importance": learning.importance,
    "fitness": learning.fitness,
    "loss": learning.loss,
    "spread": partial(learning.search, plot="spread"),
    "penalty": partial(learning.search, plot="penalty"),
    "forecast": forecasts.forecast,
    "fit-error": forecasts.fit_error,
}


def draw(plot: PlotName, subjects: Sequence[PlotData]) -> str:
    """One version's plot, or two versions' overlaid. Of two, one that lacks it is left out."""
    having = [subject for subject in subjects if PLOTS[plot].applies(subject)]

    def fill(figure: Figure) -> None:
        _DRAW[plot](figure, having)
        if len(having) < len(subjects):
            figure.suptitle(phrase("plot.only_one", version=having[0].label), fontsize=10)

    return render(title_of(plot), fill)


def draw_sent_series(request: ForecastRequest) -> str:
    (series,), (answer,) = forecast_sent(request)
    projection = forecasts.Projection("", series, answer, request.coverage)
    fill = partial(forecasts.draw_projections, projections=[projection], quantity="")
    return render(title_of("forecast"), fill)
