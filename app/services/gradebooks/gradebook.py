"""The part of OneRoster that a dataset is made of. No other field is ever read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message
from app.tables.cells import LARGEST_NUMBER

RACES = {
    "americanIndianOrAlaskaNative": "American Indian or Alaska Native",
    "asian": "Asian",
    "blackOrAfricanAmerican": "Black or African American",
    "nativeHawaiianOrOtherPacificIslander": "Native Hawaiian or other Pacific Islander",
    "white": "White",
}


@dataclass(frozen=True)
class Source:
    """Where a column comes from, and how its text is read."""

    # Headers in a CSV file. The first is 1.2's; the others are older or nonstandard.
    headers: tuple[str, ...]
    # Keys in a REST record, where they differ from the headers.
    keys: tuple[str, ...] = ()
    kind: Literal["text", "link", "word", "date", "number", "flag"] = "text"
    required: bool = False


ID = Source(("sourcedId",), required=True)


@dataclass(frozen=True)
class Layout:
    own: Mapping[str, Source] = field(default_factory=dict)
    required: bool = True
    has_id: bool = True

    @property
    def columns(self) -> dict[str, Source]:
        identity = {"id": ID} if self.has_id else {}
        return {**identity, "status": Source(("status",), kind="word"), **self.own}


def _reference(name: str, *, required: bool = True) -> Source:
    return Source((f"{name}SourcedId",), (name,), required=required)


_TITLE = Source(("title",), required=True)
_DEMOGRAPHIC_FLAGS = (*RACES, "demographicRaceTwoOrMoreRaces", "hispanicOrLatinoEthnicity")

LAYOUTS = {
    "academicSessions": Layout(
        {
            "title": _TITLE,
            "start": Source(("startDate",), kind="date", required=True),
            "end": Source(("endDate",), kind="date", required=True),
            "parent": _reference("parent", required=False),
            "year": Source(("schoolYear",)),
        }
    ),
    "courses": Layout({"title": _TITLE, "code": Source(("courseCode",))}, required=False),
    "classes": Layout(
        {
            "title": _TITLE,
            "course": _reference("course", required=False),
            "terms": Source(("termSourcedIds", "termSourcedId"), ("terms",), required=True),
            "school": _reference("school", required=False),
        }
    ),
    "categories": Layout(
        {"title": _TITLE, "weight": Source(("weight",), kind="number")}, required=False
    ),
    "lineItems": Layout(
        {
            "title": _TITLE,
            "class": _reference("class"),
            "category": _reference("category", required=False),
            "session": Source(
                ("academicSessionSourcedId", "gradingPeriodSourcedId"),
                ("gradingPeriod", "academicSession"),
            ),
            "due": Source(("dueDate",), kind="date", required=True),
            "min": Source(("resultValueMin",), kind="number"),
            "max": Source(("resultValueMax",), kind="number"),
        }
    ),
    "users": Layout(required=False),
    "enrollments": Layout(
        {
            "class": _reference("class"),
            "student": _reference("user"),
            "role": Source(("role",), kind="word", required=True),
            "begin": Source(("beginDate",), kind="date"),
            "end": Source(("endDate",), kind="date"),
        }
    ),
    "demographics": Layout(
        {
            "id": Source(("userSourcedId", "sourcedId"), ("sourcedId",), required=True),
            "sex": Source(("sex",), kind="word"),
            **{name: Source((name,), kind="flag") for name in _DEMOGRAPHIC_FLAGS},
        }
    ),
    "results": Layout(
        {
            # Millions of results share a few thousand of these, which a link stores once.
            "item": replace(_reference("lineItem"), kind="link"),
            "student": replace(_reference("student"), kind="link"),
            "state": Source(("scoreStatus",), kind="word", required=True),
            # Read later, and only where the status says that it is a score.
            "score": Source(("score",), required=True),
            "scored": Source(("scoreDate",), kind="date", required=True),
            "late": Source(("late",), kind="flag"),
            "missing": Source(("missing",), kind="flag"),
        },
        has_id=False,
    ),
}

# Each table by name, with the columns of its layout and `active`.
Gradebook = Mapping[str, pl.DataFrame]

_UNREADABLE = {"date": "invalid_oneroster.date", "number": "invalid_oneroster.number"}


def empty_table(table: str) -> pl.DataFrame:
    sources = LAYOUTS[table].columns
    return typed(pl.DataFrame(schema=dict.fromkeys(sources, pl.String)), sources)


def typed(
    texts: pl.DataFrame, sources: Mapping[str, Source], place: Message | None = None, first: int = 1
) -> pl.DataFrame:
    """Read a table's text. An error names a row by `place`, counting from `first`."""
    texts = texts.select(pl.all().str.strip_chars().replace("", None))
    frame = texts.select(_read(pl.col(name), source) for name, source in sources.items())
    for name, source in sources.items():
        if source.kind in _UNREADABLE and frame[name].null_count() > texts[name].null_count():
            index = (frame[name].is_null() & texts[name].is_not_null()).arg_true()[0]
            raise InvalidInputError(
                _UNREADABLE[source.kind],
                place=place,
                number=first + index,
                header=source.headers[0],
                cell=Cell(texts[name][index]),
            )
    is_gone = pl.col("status").is_in(["tobedeleted", "inactive"]).fill_null(False)
    return frame.with_columns(active=~is_gone).drop("status")


def active(frame: pl.DataFrame) -> pl.DataFrame:
    """The records that are not marked for deletion, each once."""
    return frame.drop_nulls("id").unique("id", keep="last", maintain_order=True).filter("active")


def read_numbers(texts: pl.Expr) -> pl.Expr:
    """Null for words, and for what no gradebook holds and no sum survives, such as 1e300."""
    numbers = texts.cast(pl.Float64, strict=False)
    return pl.when(numbers.abs() <= LARGEST_NUMBER).then(numbers)


def _read(texts: pl.Expr, source: Source) -> pl.Expr:
    match source.kind:
        case "link":
            return texts.cast(pl.Categorical)
        case "word":
            return texts.str.to_lowercase().str.replace_all("_", " ", literal=True)
        case "date":
            # A timestamp counts for the day that it names.
            day = texts.str.head(10)
            return pl.when(day.str.contains(r"^\d{4}-")).then(day).str.to_date("%F", strict=False)
        case "number":
            return read_numbers(texts).name.keep()
        case "flag":
            return texts.str.to_lowercase().is_in(["true", "1"])
    return texts
