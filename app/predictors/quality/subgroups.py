"""Whether a model serves every group alike."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from app.engine.arrays import IntArray
from app.predictors.inputs.features import rough_places
from app.predictors.quality.assessment import Outcomes
from app.predictors.quality.report import Subgroup
from app.predictors.quality.verdict import bounds_of, values_of
from app.tables.table import Table

MIN_GROUP = 10
MAX_GROUPS = 50
# A number column with more values than this is cut at its quartiles.
MAX_EXACT_VALUES = 12

_Groups = dict[str | None, IntArray]

_SHOWN = ("rmse", "mae", "bias", "log_loss", "accuracy", "false_alarm_rate", "miss_rate")


def subgroup_report(
    table: Table, columns: Sequence[str], rows: IntArray, outcomes: Outcomes
) -> list[Subgroup]:
    """`rows` are the table's indices of the outcomes. A group's size counts people, not rows."""
    report = []
    for column in columns:
        groups = dict(_groups(_labels(table, column, rows)))
        shown = _showable(groups, outcomes.units)
        for group, members in groups.items():
            if group not in shown:
                report.append(Subgroup(column=column, group=group, suppressed=True))
                continue
            own = outcomes.of(shown[group])
            estimates = own.metrics() | own.flag_rates()
            figures = {name: estimates[name] for name in _SHOWN if name in estimates}
            report.append(
                Subgroup(
                    column=column,
                    group=group,
                    suppressed=False,
                    rows=len(members),
                    rows_withheld=len(members) - len(shown[group]),
                    metrics=values_of(figures),
                    metric_intervals=bounds_of(figures),
                )
            )
    return report


def _showable(groups: _Groups, units: IntArray) -> _Groups:
    """The rows that each large enough group's figures may come from.

    The overall figures less those shown give the figures of everyone else, so they too must be
    `MIN_GROUP` people. The largest group lends some, or else the smallest is suppressed as well.
    """
    people = {group: np.unique(units[members]) for group, members in groups.items()}
    by_size = sorted(groups, key=lambda group: len(people[group]))
    shown = {group: groups[group] for group in by_size if len(people[group]) >= MIN_GROUP}
    if len(shown) in (0, len(groups)):
        return shown
    hidden = np.unique(np.concatenate([people[group] for group in groups if group not in shown]))
    if (short := MIN_GROUP - len(hidden)) > 0:
        largest = by_size[-1]
        if len(people[largest]) - short < MIN_GROUP:
            del shown[next(iter(shown))]
        else:
            lent = np.random.default_rng(0).permutation(np.setdiff1d(people[largest], hidden))
            shown[largest] = shown[largest][~np.isin(units[shown[largest]], lent[:short])]
    return shown


def _labels(table: Table, column: str, rows: IntArray) -> pl.Series:
    values = table.frame[column].gather(rows)
    if values.dtype != pl.Float64 or values.n_unique() <= MAX_EXACT_VALUES:
        return table.labels(column).gather(rows)
    numbers = values.to_numpy()
    # Rounded, since a quartile is someone's own value.
    quartiles = np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower")
    cuts = np.unique(quartiles.round(rough_places(quartiles[0], quartiles[-1])))
    names = [f"up to {cuts[0]:g}", *(f"over {a:g} to {b:g}" for a, b in pairwise(cuts))]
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
