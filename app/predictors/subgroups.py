"""Whether a model serves every group alike, and which features deserve that question."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from app.engine.estimator import IntArray
from app.notices import Notice
from app.predictors.assessment import Outcomes, bounds_of, values_of
from app.predictors.features import Feature
from app.predictors.headers import words_of
from app.predictors.report import Subgroup
from app.tables.table import Table
from app.tables.wording import listed

MIN_GROUP = 10
MAX_GROUPS = 50
# A number column with more values than this is cut at its quartiles.
MAX_EXACT_VALUES = 12

_SHOWN = ("rmse", "mae", "bias", "log_loss", "accuracy", "false_alarm_rate", "miss_rate")
_SENSITIVE = re.compile(
    r"\b(sex|gender|race|racial|ethnic\w*|nat?c?ionality|religion|disab\w+|special needs|iep|ell"
    r"|lunch|fsm|income|imd|marital|section|homeroom|teacher|post ?code|zip)\b|^class( id| name)?$"
    r"|性别|性別|民族|班级|班級|籍贯|户口|户籍|生源|宗教|残疾|贫困|政治面貌|教师"
)


def subgroup_report(
    table: Table, columns: Sequence[str], rows: IntArray, outcomes: Outcomes
) -> list[Subgroup]:
    """`rows` are the table's indices of the outcomes. A group's size counts people, not rows."""
    report = []
    for column in columns:
        for group, members in _groups(_labels(table, column, rows)):
            own = outcomes.of(members)
            if len(np.unique(own.units)) < MIN_GROUP:
                report.append(Subgroup(column=column, group=group, suppressed=True))
                continue
            estimates = own.metrics() | own.flag_rates()
            shown = {name: estimates[name] for name in _SHOWN if name in estimates}
            report.append(
                Subgroup(
                    column=column,
                    group=group,
                    suppressed=False,
                    rows=len(members),
                    metrics=values_of(shown),
                    metric_intervals=bounds_of(shown),
                )
            )
    return report


def sensitive_notices(features: Sequence[Feature]) -> list[Notice]:
    names = [feature.name for feature in features if _SENSITIVE.search(words_of(feature.name))]
    if not names:
        return []
    message = (
        f"The model uses {listed(names)}, so two people with the same record can get different "
        "predictions because of who they are or where they were placed. Naming such columns in "
        "`subgroups` leaves them out and shows the model's errors for each group."
    )
    return [Notice(code="sensitive_features", message=message)]


def _labels(table: Table, column: str, rows: IntArray) -> pl.Series:
    values = table.frame[column].gather(rows)
    if values.dtype != pl.Float64 or values.n_unique() <= MAX_EXACT_VALUES:
        return table.labels(column).gather(rows)
    numbers = values.to_numpy()
    cuts = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower"))
    names = [
        f"up to {cuts[0]:g}",
        *(f"over {a:g} to {b:g}" for a, b in pairwise(cuts)),
    ]
    bands = pl.Series([*names, f"over {cuts[-1]:g}", None])
    return bands.gather(np.where(np.isnan(numbers), len(bands) - 1, np.searchsorted(cuts, numbers)))


def _groups(labels: pl.Series) -> Iterator[tuple[str | None, IntArray]]:
    """The largest groups by name, and then all the others as one."""
    frame = pl.DataFrame({"label": labels}).with_row_index().group_by("label").agg("index")
    frame = frame.sort(pl.col("index").list.len(), "label", descending=[True, False])
    largest = frame.head(MAX_GROUPS).sort("label", nulls_last=True)
    for label, members in zip(largest["label"], largest["index"], strict=True):
        yield label, members.to_numpy().astype(np.int64)
    if len(frame) > MAX_GROUPS:
        yield "(all others)", frame["index"][MAX_GROUPS:].explode().to_numpy().astype(np.int64)
