"""What a plot is drawn from. It is read in the API process and sent to a child."""

from dataclasses import dataclass, field

from app.infra.messages.wording import phrase
from app.services.registry.schemas import Version

DEFAULT_HORIZON = 5


@dataclass(frozen=True)
class PlotData:
    version: Version
    # {name: {"x": [...], "y": [...]}}
    curves: dict[str, dict[str, list[float]]]
    # Only those that the wanted plots need.
    blobs: dict[str, bytes] = field(default_factory=dict)
    # For a forecast: which series, or else the first, and how far ahead.
    series: str | None = None
    horizon: int = DEFAULT_HORIZON

    @property
    def label(self) -> str:
        return phrase("plot.version", number=self.version.version, algorithm=self.version.algorithm)
