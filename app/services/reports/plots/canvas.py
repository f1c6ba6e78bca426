"""The look that all plots share, and the way from a figure to SVG."""

import io
import math
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from app.infra.errors import InvalidInputError
from app.infra.messages.wording import phrase

INK, MUTED, FAINT = "#1c2733", "#566372", "#e3e7ec"
# For the first and second version. Colour-blind eyes tell them apart, and so does grey print.
COLOURS = ("#1f5fa8", "#d9730d")
MARKERS = ("o", "^")
DASHES = ("-", "--")
# Above this, working out an axis's ticks overflows.
LARGEST_DRAWN = 1e300
INCHES = (5.4, 3.4)

_STYLE = {
    # Text stays text, so the reader's own fonts show scripts that the server has none for.
    "svg.fonttype": "none",
    # A header such as "$ paid ($)" is not a formula.
    "text.parse_math": False,
    # Otherwise the ids inside the file are random.
    "svg.hashsalt": "scorecast",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 11,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 10,
}


def render(title: str, draw: Callable[[Figure], None]) -> str:
    """An `<svg>` element, which serves as a file and inside a page."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The server's font only measures the text, so it need not have every letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=INCHES, layout="constrained")
        draw(figure)
        _add_legend(figure)
        _check_scale(figure)
        output = io.StringIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"]) | {"Title": title}
        FigureCanvasSVG(figure).print_figure(output, format="svg", metadata=metadata)
    document = output.getvalue()
    return document[document.index("<svg") :]


def _check_scale(figure: Figure) -> None:
    edges = (edge for axes in figure.axes for edge in axes.dataLim.extents)
    # An empty plot has infinite edges.
    if any(LARGEST_DRAWN < abs(edge) < math.inf for edge in edges):
        raise InvalidInputError("number_too_large.plot", most=LARGEST_DRAWN)


def shortened(text: str, length: int = 24) -> str:
    """A user's text as a label. XML can't hold control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    # Chinese letters are about twice as wide as Latin ones.
    length = length if text.isascii() else length * 2 // 3
    return text if len(text) <= length else text[: length - 1] + "…"


def _add_legend(figure: Figure) -> None:
    """Above the plot, where it hides nothing. One entry needs none."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if len(handles) > 1:
        columns = 3 if max(map(len, labels)) < 16 else 2
        figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def label_axes(axes: Axes, x_id: str, y_id: str, **facts: object) -> None:
    axes.set(xlabel=phrase(x_id, **facts), ylabel=phrase(y_id, **facts))


def note_sample(axes: Axes, shown: int, total: int, id: str) -> None:
    if shown < total:
        axes.set_title(phrase(id, shown=shown, total=total), loc="right", fontsize=9, color=MUTED)
