"""Which classes and line items a dataset is about. This needs no results, so a pull can ask for
only those that it will use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.services.gradebooks.building.titles import distinct_names, key_of, mapped, tidy
from app.services.gradebooks.gradebook import Gradebook, active
from app.services.gradebooks.names import OWN_CATEGORY_TITLE, OWN_ID_PREFIX
from app.services.gradebooks.options import GradebookOptions

_YEAR = r"\b(19|20)\d\d([-/](\d\d){1,2})?\b"


@dataclass(frozen=True)
class Scope:
    # class, course, term, year, start, end; and the target's item, due, min and max, if it has one
    classes: pl.DataFrame
    # Every other item of those classes: item, class, title, key, category, due, min, max
    items: pl.DataFrame
    # The target's title as the latest class spells it.
    target: str
    notices: list[Message]


def notice_if_any(id: str, count: int, /, **facts: object) -> list[Message]:
    return [Message(id, count=count, **facts)] if count else []


def class_calendar(book: Gradebook) -> pl.DataFrame:
    """Each active class that has dates: class, sessions, term, year, start and (exclusive) end."""
    sessions = active(book["academicSessions"]).drop_nulls(["start", "end"])
    return (
        active(book["classes"])
        .select(pl.col("id").alias("class"), session=pl.col("terms").str.split(","))
        .explode("session")
        .with_columns(pl.col("session").str.strip_chars())
        .join(sessions, left_on="session", right_on="id")
        .sort("start", "session")
        .group_by("class")
        .agg(
            sessions="session",
            term=pl.col("title").first(),
            year=pl.coalesce("year", pl.col("end").dt.year().cast(pl.String)).last(),
            start=pl.col("start").min(),
            end=pl.col("end").max(),
        )
    )


def teachers_items(book: Gradebook) -> pl.DataFrame:
    """The line items, without written-back predictions: a model must not learn from itself."""
    categories = active(book["categories"])
    categories = categories.select(category="id", heading=mapped(categories["title"], tidy))
    items = active(book["lineItems"]).join(categories, on="category", how="left")
    return (
        items.with_columns(title=mapped(items["title"], tidy), key=mapped(items["title"], key_of))
        .filter(
            ~pl.col("id").str.starts_with(OWN_ID_PREFIX),
            pl.col("heading").ne_missing(OWN_CATEGORY_TITLE),
        )
        .select(
            "class", "title", "key", "session", "due", "min", "max", item="id", category="heading"
        )
    )


def choose_scope(book: Gradebook, options: GradebookOptions) -> Scope:
    chosen = _classes_by_course(book, options.course)
    classes = chosen.join(class_calendar(book), on="class")
    items = teachers_items(book)
    is_target = pl.col("key").eq_missing(key_of(options.target))
    targets = items.filter(is_target)
    notices = notice_if_any(
        "classes_without_term",
        len(chosen.join(classes, on="class", how="anti").join(targets, on="class", how="semi")),
    )
    if options.term:
        sessions = _sessions_named(book, options.term)
        is_named = pl.col("session").is_in(sessions).fill_null(False)
        # A year-long class may set the target in each semester; the term then picks one.
        targets = targets.filter(is_named | ~is_named.any().over("class"))
        classes = classes.filter(
            pl.col("sessions").list.eval(pl.element().is_in(sessions)).list.any()
            | pl.col("class").is_in(targets.filter(is_named)["class"].implode())
        )
    items = items.join(classes, on="class", how="semi")
    targets = targets.join(classes, on="class", how="semi")
    single = targets.filter(pl.col("class").is_unique())
    if single.is_empty():
        raise _no_target(options, items, is_repeated=not targets.is_empty(), notices=notices)
    repeated = targets.filter(pl.col("class").is_duplicated()).unique("class")
    notices += notice_if_any("target_repeated.classes", len(repeated))
    # A class that has no target yet stays, if another class of its course has one.
    classes = (
        classes.join(repeated, on="class", how="anti")
        .join(single.select("class", "item", "title", "due", "min", "max"), on="class", how="left")
        .filter(pl.col("item").is_not_null().any().over("course"))
        .sort("start", "class")
    )
    return Scope(
        _with_course_names(classes).drop("title", "sessions"),
        items.filter(~is_target).join(classes, on="class", how="semi"),
        classes["title"].drop_nulls()[-1],
        notices,
    )


def _classes_by_course(book: Gradebook, wanted: Sequence[str]) -> pl.DataFrame:
    """class, course (a key that holds from year to year, as sourcedIds don't) and course_title."""
    courses = active(book["courses"]).select("code", course="id", course_title="title")
    classes = active(book["classes"]).join(courses, on="course", how="left")
    yearless = pl.col("title").str.replace_all(_YEAR, "")
    classes = classes.with_columns(course_title=pl.coalesce("course_title", "course", yearless))
    keys = [mapped(classes[name], key_of) for name in ("code", "course_title", "course")]
    course = pl.coalesce(*keys, pl.lit(""))
    if wanted:
        # Whatever one name matches is one course, though its code changed over the years.
        matches = [pl.any_horizontal(key.eq_missing(key_of(w)) for key in keys) for w in wanted]
        for name, match in zip(wanted, matches, strict=True):
            if not classes.select(match.any()).item():
                known = classes["course_title"].drop_nulls().unique().sort().to_list()
                raise InvalidInputError("unknown_course", course=name, known=known)
        course = pl.coalesce(pl.when(m).then(pl.lit(str(n))) for n, m in enumerate(matches))
    titles = mapped(classes["course_title"], tidy).fill_null("Course")
    return classes.select(
        pl.col("id").alias("class"), course=course, course_title=titles
    ).drop_nulls()


def _with_course_names(classes: pl.DataFrame) -> pl.DataFrame:
    latest = classes.unique("course", keep="last").sort("course")
    names = distinct_names(latest["course_title"])
    named = pl.col("course").replace_strict(latest["course"], names)
    return classes.with_columns(named).drop("course_title")


def _sessions_named(book: Gradebook, wanted: Sequence[str]) -> list[str]:
    """The sessions that the names match, and all those within them."""
    sessions = active(book["academicSessions"])
    found: set[str] = set()
    for name in wanted:
        words = re.compile(rf"(?<!\w){re.escape(key_of(name))}(?!\w)")
        rows = sessions.select("id", "year", pl.col("title").fill_null("")).rows()
        # "2025" is the school year, and so not also "Fall 2025", which is in the next one.
        matches = {id for id, year, _ in rows if name in (id, year)} or {
            id for id, _, title in rows if words.search(key_of(title))
        }
        if not matches:
            titles = sessions.sort("start")["title"].drop_nulls().unique(maintain_order=True)
            raise InvalidInputError("unknown_term", term=name, known=titles.to_list())
        found |= matches
    while within := set(sessions.filter(pl.col("parent").is_in(found))["id"]) - found:
        found |= within
    return sorted(found)


def _no_target(
    options: GradebookOptions, items: pl.DataFrame, *, is_repeated: bool, notices: list[Message]
) -> InvalidInputError:
    if is_repeated:
        return InvalidInputError("target_repeated", target=options.target)
    counts = items.drop_nulls("title").group_by("title").len()
    titles = counts.sort("len", "title", descending=[True, False])["title"].to_list()
    hints = [Message("advice.titles", titles=titles), *notices] if titles else notices
    id = "unknown_target.chosen" if options.course or options.term else "unknown_target"
    return InvalidInputError(id, target=options.target, hints=hints)
