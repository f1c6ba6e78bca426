"""Puts a gradebook together as an ordinary table."""

from datetime import date

import numpy as np
import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.services.gradebooks import names
from app.services.gradebooks.building import timing
from app.services.gradebooks.building.features import (
    DECIMALS,
    LOW,
    SPAN,
    build_features,
    known_marks,
)
from app.services.gradebooks.building.marks import enrolments, read_marks
from app.services.gradebooks.building.scope import Scope, notice_if_any
from app.services.gradebooks.building.titles import distinct_names, mapped, tidy
from app.services.gradebooks.gradebook import RACES, Gradebook, active
from app.services.gradebooks.options import GradebookOptions
from app.tables.columns import ColumnRole, ColumnType
from app.tables.grid import check_size
from app.tables.options import Source
from app.tables.profiling import profile
from app.tables.table import Table

_Column = tuple[pl.Series, ColumnType, ColumnRole | None]


def build_table(
    book: Gradebook, scope: Scope, options: GradebookOptions, settings: Settings, today: date
) -> Table:
    """One row per student and class, the earliest cohort first."""
    rows = enrolments(book).join(scope.classes, on="class").sort("start", "class", "student")
    rows = rows.with_row_index("row")
    marks = read_marks(book, scope, rows)
    present = timing.latest_mark(marks, today)
    rows = timing.with_standing(rows, marks, present, today)
    never_set = pl.col("item").is_null() & pl.col("is_finished")
    notices = scope.notices + notice_if_any(
        "classes_without_target", rows.filter(never_set)["class"].n_unique(), target=scope.target
    )
    rows = rows.filter(~never_set).with_row_index("index")
    if rows.is_empty():
        raise InvalidInputError("no_rows.enrolled", target=scope.target)

    reached = timing.day_reached(rows, present)
    rows, capped = timing.with_as_of(rows, marks, options, reached)
    known = known_marks(marks.others, rows)
    rows, rescaled = _on_latest_scale(rows)
    context = _context(rows) + (_demographics(book, rows) if options.demographics else [])
    # The two counts and the target.
    fixed = len(context) + 3
    check_size(len(rows), fixed, settings)
    room = min(settings.max_columns, settings.max_cells // len(rows)) - fixed
    features = build_features(known, scope, rows, today, room)

    taken = [values.name for values, _, _ in context] + [count.name for count in features.counts]
    target, *titles = distinct_names([scope.target, *(s.name for s in features.scores)], taken)
    scores = [values.alias(title) for values, title in zip(features.scores, titles, strict=True)]
    numbers = [*scores, *features.counts, rows["final"].alias(target)]
    columns = context + [(values, "number", None) for values in numbers]
    notices += [
        *timing.standing_notices(rows, target),
        *_course_notice(rows),
        *capped,
        *timing.ahead_notice(known.drop_nulls("score"), reached),
        *rescaled,
        *features.notices,
        *marks.notices,
    ]
    return Table(
        pl.DataFrame([values for values, _, _ in columns]),
        [profile(*column) for column in columns],
        np.arange(len(rows)) + 1,
        notices=notices,
        source=Source(container="oneroster"),
    )


def _context(rows: pl.DataFrame) -> list[_Column]:
    return [
        (rows["student"].alias(names.STUDENT), "id", "context"),
        (rows["class"].alias(names.CLASS), "category", "context"),
        # A feature, if there are several: each course marks its target in its own way.
        (rows["course"].alias(names.COURSE), "category", None),
        (mapped(rows["year"], tidy).alias(names.SCHOOL_YEAR), "category", "context"),
        (mapped(rows["term"], tidy).alias(names.TERM), "category", "context"),
        (rows["as_of"].cast(pl.Float64).alias(names.AS_OF), "number", "context"),
        (rows["standing"].alias(names.STANDING), "category", "context"),
        (rows["low"].alias(names.TARGET_MIN), "number", "context"),
        ((rows["low"] + rows["span"]).alias(names.TARGET_MAX), "number", "context"),
    ]


def _demographics(book: Gradebook, rows: pl.DataFrame) -> list[_Column]:
    people = rows.select(id="student").join(
        active(book["demographics"]), on="id", how="left", maintain_order="left"
    )
    is_mixed = (pl.sum_horizontal(list(RACES)) > 1) | pl.col("demographicRaceTwoOrMoreRaces")
    race = pl.coalesce(
        pl.when(is_mixed).then(pl.lit("Two or more races")),
        *(pl.when(flag).then(pl.lit(name)) for flag, name in RACES.items()),
    )
    frame = people.select(
        pl.col("sex").alias(names.SEX),
        race.alias(names.RACE),
        pl.col("hispanicOrLatinoEthnicity").cast(pl.String).alias(names.HISPANIC),
    )
    return [(values, "category" if values.count() else "empty", "demographic") for values in frame]


def _on_latest_scale(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Message]]:
    """Puts `final` in the points of its course's latest class: `span` of them, from `low`."""
    has_scale = SPAN.is_not_null()
    rows = rows.with_columns(
        low=LOW.filter(has_scale).last().over("course"),
        span=SPAN.filter(has_scale).last().over("course"),
    )
    low, span, final = pl.col("low"), pl.col("span"), pl.col("final")
    differs = has_scale & final.is_not_null() & ((span != SPAN) | (low != LOW))
    moved = (low + (final - LOW) / SPAN * span).round(DECIMALS)
    count = len(rows.filter(differs))
    rows = rows.with_columns(final=pl.when(differs).then(moved).otherwise(final))
    return rows, notice_if_any("finals_rescaled", count)


def _course_notice(rows: pl.DataFrame) -> list[Message]:
    courses = rows["course"].unique().sort().to_list()
    if len(courses) < 2:
        return []
    return [Message("several_courses", count=len(courses), courses=courses)]
