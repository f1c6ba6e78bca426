"""Results read as marks: `scoreStatus` says whether `score` is one."""

from dataclasses import dataclass

import polars as pl

from app.infra.messages.message import Message
from app.services.gradebooks.building.scope import Scope
from app.services.gradebooks.gradebook import Gradebook, active, read_numbers

GRADED = "fully graded"
EXEMPT = "exempt"
NOT_SUBMITTED = "not submitted"
_STATES = (GRADED, EXEMPT, NOT_SUBMITTED, "partially graded", "submitted")

# Work counts as known once it is both due and marked: some systems date a score from the day
# that its line item was made.
KNOWN_ON = pl.max_horizontal("due", "scored")


@dataclass(frozen=True)
class Marks:
    # Both have row, item, state, score, scored, due, late and missing, oldest first.
    finals: pl.DataFrame
    others: pl.DataFrame
    notices: list[Message]


def links(*names: str) -> pl.Expr:
    """Ids in the form that results hold them in."""
    return pl.col(*names).cast(pl.Categorical)


def read_results(results: pl.DataFrame) -> pl.DataFrame:
    """The active results, with `score` as a number where it is a grade, and null elsewhere."""
    is_graded = pl.col("state").fill_null(GRADED) == GRADED
    number = read_numbers(pl.col("score"))
    return results.filter("active", pl.col("item").is_not_null()).select(
        "item",
        "student",
        links("state"),
        "scored",
        score=pl.when(is_graded).then(number),
        unreadable=is_graded & number.is_null() & pl.col("state").is_not_null(),
        late=pl.col("late").fill_null(False),
        missing=pl.col("missing").fill_null(False) | pl.col("state").eq_missing(NOT_SUBMITTED),
    )


def read_marks(book: Gradebook, scope: Scope, roster: pl.DataFrame) -> Marks:
    """`roster` has each row's number, class and student."""
    results = read_results(book["results"])
    all_items = book["lineItems"]["id"].cast(pl.Categorical)
    dangling = len(results) - results["item"].is_in(all_items.implode()).sum()
    items = pl.concat(
        frame.select(links("item", "class"), "due", is_final=pl.lit(frame is scope.classes))
        for frame in (scope.classes, scope.items)
    )
    results = results.join(items, on="item", maintain_order="left")
    marks = results.join(
        roster.select("row", links("class", "student")),
        on=["class", "student"],
        maintain_order="left",
    ).drop("class", "student")
    # By the id of their notice.
    counts = marks.select(
        results_without_item=dangling,
        results_without_enrolment=len(results) - len(marks),
        scores_unreadable=pl.col("unreadable").sum(),
        score_status_unknown=(~pl.col("state").is_in(_STATES)).sum(),
        results_undated=(KNOWN_ON.is_null() & ~pl.col("is_final")).sum(),
    ).row(0, named=True)
    notices = [Message(id, count=count) for id, count in counts.items() if count]
    marks = marks.sort("scored", maintain_order=True)
    finals = marks.filter("is_final")
    # A regrade replaces a final, but a resit that is not marked yet does not.
    finals = finals.sort(pl.col("score").is_not_null(), maintain_order=True)
    return Marks(finals.unique("row", keep="last"), marks.filter(~pl.col("is_final")), notices)


def enrolments(book: Gradebook) -> pl.DataFrame:
    """Each student and class once, with `begin` and `left`. A null date is open."""
    gone = book["users"].filter(~pl.col("active")).select(student="id")

    def unless_open(dates: pl.Expr, extreme: pl.Expr) -> pl.Expr:
        return pl.when(dates.null_count() == 0).then(extreme)

    return (
        active(book["enrollments"])
        .filter(pl.col("role") == "student")
        .drop_nulls(["class", "student"])
        .join(gone, on="student", how="anti")
        .group_by("class", "student")
        .agg(
            begin=unless_open(pl.col("begin"), pl.col("begin").min()),
            left=unless_open(pl.col("end"), pl.col("end").max()),
        )
    )
