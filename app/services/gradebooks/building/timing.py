"""Where each enrolment stands, and the last day from which its row may know anything."""

from datetime import date

import polars as pl

from app.infra.messages.message import Message
from app.services.gradebooks.building.marks import EXEMPT, KNOWN_ON, Marks
from app.services.gradebooks.building.scope import notice_if_any
from app.services.gradebooks.names import TO_PREDICT
from app.services.gradebooks.options import GradebookOptions

GRADED = "graded"
FINISHED = "no_final"

_WITHOUT_FINAL = ("exempt", "withdrawn", "not_started", FINISHED)


def days_in(day: pl.Expr | date) -> pl.Expr:
    return (day - pl.col("start")).dt.total_days()


def latest_mark(marks: Marks, today: date) -> date:
    """The gradebook's own present, which for an export may be long before today."""
    days = pl.concat(
        frame.filter(pl.col("score").is_not_null()).select(day=KNOWN_ON)
        for frame in (marks.finals, marks.others)
    )
    latest: date | None = days.filter(pl.col("day") <= today).max().item()
    return latest or today


def with_standing(rows: pl.DataFrame, marks: Marks, present: date, today: date) -> pl.DataFrame:
    """Adds `final`, in the class's own points, and `standing`."""
    finals = marks.finals.select("row", "state", final="score")
    has_final, end = pl.col("final").is_not_null(), pl.col("end")
    is_finished = (end <= present) | ((end <= today) & (has_final.mean().over("class") >= 0.5))
    # Many systems end every enrolment with the term, so only an earlier end is a withdrawal.
    last_day = pl.coalesce("due", end.dt.offset_by("-1d"))
    standing = (
        pl.when(has_final)
        .then(pl.lit(GRADED))
        .when(pl.col("state") == EXEMPT)
        .then(pl.lit("exempt"))
        .when((pl.col("left") <= today) & (pl.col("left") < last_day))
        .then(pl.lit("withdrawn"))
        .when(is_finished)
        .then(pl.lit(FINISHED))
        .when(pl.max_horizontal("start", "begin") > today)
        .then(pl.lit("not_started"))
        .otherwise(pl.lit(TO_PREDICT))
    )
    return (
        rows.join(finals, on="row", how="left", maintain_order="left")
        .with_columns(standing=standing, is_finished=is_finished)
        .drop("state")
    )


def day_reached(rows: pl.DataFrame, present: date) -> int | None:
    """The day of term that the marks of the classes to predict have all reached."""
    days = rows.filter(standing=TO_PREDICT).select(days_in(present)).to_series()
    # A class with no mark yet must not hold the others back at day 0.
    return min(days.filter(days >= 0), default=0) if len(days) else None


def with_as_of(
    rows: pl.DataFrame, marks: Marks, options: GradebookOptions, reached: int | None
) -> tuple[pl.DataFrame, list[Message]]:
    """Adds `as_of` in days and `cutoff`, the date that it falls on."""
    graded = marks.finals.drop_nulls("score")
    first_marked = graded.group_by(pl.col("item").cast(pl.String)).agg(pl.col("scored").min())
    rows = rows.join(first_marked, on="item", how="left", maintain_order="left")
    due_day = days_in(pl.coalesce("due", "scored"))
    usual_day = due_day.median().over("course").floor().cast(pl.Int64)
    latest = pl.coalesce(due_day, usual_day, days_in(pl.col("end"))) - 1
    asked = reached if options.as_of == "now" else options.as_of
    rows = rows.with_columns(as_of=latest if asked is None else pl.min_horizontal(latest, asked))
    notices = []
    if isinstance(options.as_of, int) and (early := (rows["as_of"] < options.as_of).sum()):
        notices.append(Message("as_of_capped", count=int(early), as_of=options.as_of))
    cutoff = pl.col("start") + pl.duration(days=pl.col("as_of"))
    return rows.with_columns(cutoff=cutoff).drop("scored"), notices


def ahead_notice(known: pl.DataFrame, reached: int | None) -> list[Message]:
    """Warns if earlier cohorts' rows know of marks that the rows to predict can't have yet."""
    if reached is None or not known.select((days_in(KNOWN_ON) > reached).any()).item():
        return []
    return [Message("as_of_not_reached", day=reached)]


def standing_notices(rows: pl.DataFrame, target: str) -> list[Message]:
    counts = dict(rows.group_by("standing").len().rows())
    notices = notice_if_any("rows_to_predict", counts.get(TO_PREDICT, 0), target=target)
    if others := [
        Message(f"standing.{name}", count=counts[name]) for name in _WITHOUT_FINAL if name in counts
    ]:
        notices.append(Message("rows_without_final", target=target, others=others))
    return notices
