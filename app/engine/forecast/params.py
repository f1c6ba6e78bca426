"""The forecasting algorithms' names and settings, and the limits on what they take."""

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

from app.engine.estimators.contract import Params

ForecastAlgorithm: TypeAlias = Literal["auto", "grey_nn", "gm11t", "gm11"]

MAX_POINTS = 10_000
MAX_HORIZON = 1_000
MAX_SEASON_LENGTH = 366
MIN_GREY_POINTS = 4

SeasonLength: TypeAlias = Annotated[int, Field(ge=1, le=MAX_SEASON_LENGTH)]
Coefficient: TypeAlias = Annotated[float, Field(ge=-1e12, le=1e12)]


class ForecastParams(Params):
    season_length: SeasonLength | None = Field(
        default=None, description="Periods in a cycle, such as 2 terms or 12 months; 1 for none."
    )
    non_negative: bool = Field(
        default=True, description="Keep a series that has never been below 0 at 0 or above."
    )


class GreyStart(Params):
    """Coefficients of dX/dt + a X = b t + u."""

    a: float = Field(ge=-2, le=2)
    b: Coefficient
    u: Coefficient


class GreyNetworkParams(ForecastParams):
    goal: float = Field(
        default=0,
        ge=0,
        le=1e300,
        description="Stop at this mean squared error of the running sum, in the data's units.",
    )
    epochs: int = Field(default=200, ge=0, le=20_000, description="The most steps to take.")
    start: GreyStart | None = Field(
        default=None, description="Where training starts; by default at the least-squares fit."
    )


PARAMS: dict[str, type[ForecastParams]] = {
    name: GreyNetworkParams if name == "grey_nn" else ForecastParams
    for name in get_args(ForecastAlgorithm)
}
