from typing import Literal

from pydantic import Field

from app.infra.messages.fields import Notices
from app.infra.web.paging import Page
from app.infra.web.schemas import View
from app.services.reports.plots.catalog import PlotName

Verdict = Literal[
    "better_than_baseline", "no_better_than_baseline", "too_good", "arithmetic", "untested"
]


class Plot(View):
    name: PlotName
    title: str
    caption: str = Field(description="How to read it.")
    shows_rows: bool = Field(description="It shows single rows, so it needs the role `train`.")


class PlotPage(Page[Plot]):
    pass


class Measure(View):
    """One metric, written out for people. A figure that is not defined is a dash."""

    metric: str = Field(examples=["mae"])
    label: str = Field(examples=["Typical error (MAE)"])
    meaning: str
    value: str = Field(examples=["1.62"])
    interval: str = Field(description="With 95% confidence.", examples=["1.48 to 1.77"])
    baseline: str = Field(examples=["4.6"])


class WrittenTable(View):
    headers: list[str]
    rows: list[list[str]]


class Summary(View):
    question: str = Field(examples=["It predicts the value of 'final'."])
    verdict: Verdict
    verdict_text: str = Field(examples=["Better than guessing"])
    headline: str = Field(
        examples=[
            "Predictions of “final” are typically off by 1.6; guessing the average is off by 4.6."
        ]
    )
    evidence: str = Field(description="Which rows the figures come from.")
    cautions: Notices = Field(description="Read these before relying on the version.")
    notes: Notices = Field(description="What else training assumed or left out.")
    baseline_name: str = Field(examples=["Guessing the average"])
    measures: list[Measure]
    subgroups: WrittenTable = Field(description="Figures with their 95% confidence intervals.")
