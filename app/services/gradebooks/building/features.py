"""What was known of each enrolment at its cutoff: line items, category averages and counts."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from app.infra.messages.message import Message
from app.services.gradebooks.building.marks import EXEMPT, KNOWN_ON, links
from app.services.gradebooks.building.scope import Scope, notice_if_any
from app.services.gradebooks.building.titles import key_of, mapped
from app.services.gradebooks.names import LATE_WORK, MISSING_WORK

# Past this, titles are each teacher's own and say nothing about another class.
MAX_ITEM_COLUMNS = 300
MAX_AVERAGE_COLUMNS = 100
# From this many rows on, an item that one student alone has is taken to be about that student.
_MANY_ROWS = 10
DECIMALS = 6

LOW = pl.col("min").fill_null(0)
# Null where an item has no usable range, as extra credit out of 0 has none.
SPAN = pl.when(pl.col("max") - LOW > 1e-9).then(pl.col("max") - LOW)


@dataclass(frozen=True)
class Features:
    # Named by title, so two may share a name.
    scores: list[pl.Series]
    counts: list[pl.Series]
    notices: list[Message]


def known_marks(marks: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's latest result for each item, among those known by its cutoff."""
    dated = marks.join(rows.select("row", "start", "cutoff"), on="row", maintain_order="left")
    return dated.filter(pl.col("cutoff") >= KNOWN_ON).unique(["row", "item"], keep="last")


def build_features(
    known: pl.DataFrame, scope: Scope, rows: pl.DataFrame, today: date, max_columns: int
) -> Features:
    """`rows` are numbered from 0 by `index`, in the dataset's order."""
    items = _described(scope)
    known = known.join(rows.select("row", "index"), on="row").join(
        items.select(links("item"), "item_column", "average_column", "low", "span"), on="item"
    )
    percent = (pl.col("score") - pl.col("low")) / pl.col("span") * 100
    scores = known.drop_nulls("score").select(
        "index",
        "item_column",
        "average_column",
        percent=percent,
        value=percent.fill_null(pl.col("score")),
    )
    averages, few_averages = _pivot(
        scores, "average_column", "percent", items, len(rows), min(MAX_AVERAGE_COLUMNS, max_columns)
    )
    room = min(MAX_ITEM_COLUMNS, max_columns - len(averages))
    titled, few_titled = _pivot(scores, "item_column", "value", items, len(rows), room)
    unscaled = known.filter(pl.col("score").is_not_null(), pl.col("span").is_null())
    notices = notice_if_any("rare_items", few_titled + few_averages)
    notices += notice_if_any("items_without_scale", unscaled["item"].n_unique())
    counts = [
        _count(known, LATE_WORK, pl.col("late"), len(rows)),
        # Some systems mark work as not submitted from the day that it is set.
        _count(known, MISSING_WORK, pl.col("missing") & (today >= KNOWN_ON), len(rows)),
    ]
    return Features(titled + averages, counts, notices)


def _described(scope: Scope) -> pl.DataFrame:
    """The items, latest class last, with their scale and the columns that they count towards."""
    classes = scope.classes.select("class", "course", "start")
    items = scope.items.join(classes, on="class").sort("start", "class", "item")
    items = items.with_columns(heading=mapped(items["category"], key_of), low=LOW, span=SPAN)
    prefix = pl.col("course") + ": " if classes["course"].n_unique() > 1 else pl.lit("")
    items = items.with_row_index("position")

    def last_alike(key: str) -> pl.Expr:
        return pl.when(pl.col(key).is_not_null()).then(
            pl.col("position").last().over("course", key)
        )

    return items.with_columns(
        # A column must not mix points with percentages.
        span=pl.col("span").fill_null(pl.col("span").drop_nulls().last().over("course", "key")),
        item_column=last_alike("key"),
        average_column=last_alike("heading"),
        item_column_name=prefix + pl.col("title"),
        average_column_name=prefix + pl.col("category") + " average",
    )


def _pivot(
    scores: pl.DataFrame, by: str, value: str, items: pl.DataFrame, row_count: int, limit: int
) -> tuple[list[pl.Series], int]:
    """A column of each row's mean `value` for the fullest groups, and how many had no room.

    A group's number is the position of the item that names it.
    """
    means = scores.drop_nulls([by, value]).group_by(by, "index").agg(pl.col(value).mean())
    groups = means.group_by(by).agg("index", value, filled=pl.len())
    kept = (
        groups.filter(pl.col("filled") > int(row_count >= _MANY_ROWS))
        .sort("filled", by, descending=[True, False])
        .head(max(0, limit))
        .join(
            items.select("position", "course", "due", "start", name=f"{by}_name"),
            left_on=by,
            right_on="position",
        )
        .sort("course", pl.col("due") - pl.col("start"), "name")
    )
    columns = []
    for name, indices, values in zip(kept["name"], kept["index"], kept[value], strict=True):
        cells = np.full(row_count, np.nan)
        cells[indices.to_numpy()] = values.to_numpy()
        columns.append(pl.Series(name, cells.round(DECIMALS), nan_to_null=True))
    return columns, len(groups) - len(kept)


def _count(known: pl.DataFrame, name: str, flag: pl.Expr, row_count: int) -> pl.Series:
    indices = known.filter(flag, pl.col("state").ne_missing(EXEMPT))["index"].to_numpy()
    return pl.Series(name, np.bincount(indices, minlength=row_count), pl.Float64)
