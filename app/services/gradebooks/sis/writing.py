"""Writes predictions into open classes, reading first so that a repeat changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from app.engine.estimators.contract import Progress
from app.infra.errors import ConflictError, ScorecastError
from app.infra.messages.message import Message
from app.services.gradebooks.building.marks import GRADED, enrolments, read_results
from app.services.gradebooks.building.scope import class_calendar, teachers_items
from app.services.gradebooks.building.titles import key_of, mapped
from app.services.gradebooks.gradebook import ID, Gradebook, Source, active, read_numbers
from app.services.gradebooks.names import OWN_CATEGORY_TITLE, own_id
from app.services.gradebooks.schemas import Refusal, WriteBackReport
from app.services.gradebooks.sis.client import Answer, Sis, refused
from app.services.gradebooks.sis.reading import read_class_results, read_tables

CATEGORY = own_id("category")
# Statuses with which a SIS turns down one record, and may still take the next.
_RECORD_REFUSED = (400, 403, 404, 409, 412, 422, 423)
_TABLES = ("academicSessions", "classes", "categories", "lineItems", "enrollments", "users")
_COLLECTIONS = {"category": "categories", "lineItem": "lineItems", "result": "results"}

Fields = dict[str, Any]


@dataclass(frozen=True)
class Predictions:
    model: str
    target: str
    title: str
    made_at: datetime
    # row, class, student, is_waiting, score (null if there is none), comment, min and max
    rows: pl.DataFrame


def write_back(
    sis: Sis, predictions: Predictions, today: date, progress: Progress, *, dry_run: bool
) -> WriteBackReport:
    writer = _Writer(sis, predictions, today, dry_run=dry_run)
    try:
        return writer.run(progress)
    except ScorecastError as error:
        if writer.report.written and not dry_run:
            error.message.facts["written"] = writer.report.written
        raise


class _Writer:
    def __init__(self, sis: Sis, predictions: Predictions, today: date, *, dry_run: bool) -> None:
        self._sis = sis
        self._predictions = predictions
        self._today = today

        self._has_category = False
        self.report = WriteBackReport(dry_run=dry_run, title=predictions.title)

    def run(self, progress: Progress) -> WriteBackReport:
        book = read_tables(self._sis, _TABLES)
        self._check_category(book["categories"])
        rows = self._with_results(self._in_open_classes(book), book, progress)
        ours = book["lineItems"].filter(category=CATEGORY)
        existing = {item["id"]: item for item in ours.to_dicts()}
        classes = rows.sort("row").partition_by("class")
        for done, members in enumerate(classes):
            progress(0.3 + 0.7 * done / len(classes))
            self._write_class(members.to_dicts(), existing.get(members["item"][0]))
        for refusal in self.report.refusals:
            refusal.rows.sort()
            self.report.refused += len(refusal.rows)
        return self.report

    def _keep(self, rows: pl.DataFrame, **reasons: pl.Expr) -> pl.DataFrame:
        """The rows to which none of the reasons applies. The others are reported."""
        for code, applies in reasons.items():
            if numbers := rows.filter(applies)["row"].to_list():
                self._refuse(Message(code), numbers)
                rows = rows.filter(~applies.fill_null(False))
        return rows

    def _in_open_classes(self, book: Gradebook) -> pl.DataFrame:
        predictions, today = self._predictions, self._today
        classes = active(book["classes"]).select("school", pl.col("id").alias("class"))
        items = active(book["lineItems"])
        items = items.with_columns(key=mapped(items["title"], key_of))
        ids = {c: own_id("item", predictions.model, c) for c in predictions.rows["class"].unique()}
        rows = (
            predictions.rows.with_columns(item=pl.col("class").replace(ids))
            .join(class_calendar(book).join(classes, on="class"), on="class", how="left")
            .join(enrolments(book).with_columns(enrolled=True), on=["class", "student"], how="left")
        )
        is_ours = pl.col("id").is_in(list(ids.values()))
        same_title = pl.col("key") == key_of(predictions.title)
        changed = ~pl.col("active") | pl.col("category").ne_missing(CATEGORY)
        return self._keep(
            rows,
            not_to_predict=~pl.col("is_waiting"),
            not_predicted=pl.col("score").is_null(),
            class_closed=pl.col("end").is_null() | (pl.col("end") <= today),
            not_enrolled=pl.col("enrolled").is_null() | (pl.col("left") <= today),
            item_not_ours=pl.col("class").is_in(
                items.filter(~is_ours, same_title)["class"].implode()
            ),
            item_changed=pl.col("item").is_in(
                book["lineItems"].filter(is_ours, changed)["id"].implode()
            ),
        )

    def _with_results(
        self, rows: pl.DataFrame, book: Gradebook, progress: Progress
    ) -> pl.DataFrame:
        """Adds the target's due date and session, and what was written for each row before."""
        if rows.is_empty():
            return rows
        results = read_class_results(
            self._sis,
            rows["class"].unique().sort().to_list(),
            lambda done: progress(0.3 * done),
            extra={"id": ID, "comment": Source(("comment",))},
        ).cast({"item": pl.String, "student": pl.String})
        targets = teachers_items(book).filter(key=key_of(self._predictions.target))
        # Of a title that each semester repeats, the last is the one still to come.
        targets = targets.sort("due").unique("class", keep="last")
        finals = read_results(results).drop_nulls("score").join(targets, on="item")
        earlier = active(results).select(
            "item",
            "student",
            old_id="id",
            old_state="state",
            old_score=read_numbers(pl.col("score")),
            old_comment="comment",
        )
        ids = [own_id("result", *pair) for pair in rows.select("item", "student").rows()]
        rows = (
            rows.with_columns(id=pl.Series(ids))
            .join(targets.select("class", "due", "session"), on="class", how="left")
            .join(
                finals.select("class", "student", has_final=True).unique(),
                on=["class", "student"],
                how="left",
            )
            .join(earlier, on=["item", "student"], how="left")
            .sort(pl.col("old_id") != pl.col("id"))
            .unique("row", keep="last")
        )
        return self._keep(
            rows,
            already_graded=pl.col("has_final"),
            result_not_ours=pl.col("old_id") != pl.col("id"),
        )

    def _write_class(self, rows: Sequence[Fields], existing: Fields | None) -> None:
        first = rows[0]
        wanted = {"title": self._predictions.title, "min": first["min"], "max": first["max"]}
        if existing is None or any(v is not None and existing[k] != v for k, v in wanted.items()):
            self._make_category()
            if answer := self._put("lineItem", first["item"], self._line_item(first)):
                why = Message("sis_refused_item", status=answer.status)
                self._refuse(why, [row["row"] for row in rows])
                return
            self.report.line_items_written += 1
        for row in rows:
            if _is_unchanged(row):
                self.report.unchanged += 1
            elif answer := self._put("result", row["id"], self._result(row)):
                is_invalid = answer.status in (400, 422)
                id = "sis_refused_result.invalid" if is_invalid else "sis_refused_result"
                self._refuse(Message(id, status=answer.status), [row["row"]])
            else:
                self.report.written += 1

    def _check_category(self, categories: pl.DataFrame, *, just_made: bool = False) -> None:
        ours = active(categories).filter(id=CATEGORY)
        self._has_category = not ours.is_empty()
        if ours["weight"].abs().sum():
            raise ConflictError("category_has_weight", category=OWN_CATEGORY_TITLE)
        is_unsaid = ours["weight"].has_nulls() or (just_made and ours.is_empty())
        if is_unsaid or self._sis.connection.version == "1.1":
            self.report.notices = [Message("weight_unknown", category=OWN_CATEGORY_TITLE)]

    def _make_category(self) -> None:
        if self._has_category:
            return
        weight = {} if self._sis.connection.version == "1.1" else {"weight": 0}
        if answer := self._put("category", CATEGORY, {"title": OWN_CATEGORY_TITLE, **weight}):
            raise refused(answer, Message("sis_action.category"))
        if not self.report.dry_run:
            # A SIS may give a new category a weight of its own choosing.
            categories = read_tables(self._sis, ["categories"])["categories"]
            self._check_category(categories, just_made=True)
        self._has_category = True

    def _line_item(self, row: Fields) -> Fields:
        session = row["session"] or row["sessions"][-1]
        fields = {
            "title": self._predictions.title,
            "description": f"Not a grade: a forecast by the model {self._predictions.model}.",
            "assignDate": _midday(row["start"]),
            "dueDate": _midday(row["due"] or row["end"] - timedelta(days=1)),
            "class": self._reference("class", "classes", row["class"]),
            "category": self._reference("category", "categories", CATEGORY),
            "gradingPeriod": self._reference("academicSession", "academicSessions", session),
            "resultValueMin": row["min"],
            "resultValueMax": row["max"],
        }
        if self._sis.connection.version == "1.2" and row["school"]:
            fields["school"] = self._reference("org", "orgs", row["school"])
        return {name: value for name, value in fields.items() if value is not None}

    def _result(self, row: Fields) -> Fields:
        day = self._predictions.made_at.date()
        as_date = self._sis.connection.score_date_format == "date"
        return {
            "lineItem": self._reference("lineItem", "lineItems", row["item"]),
            "student": self._reference("user", "users", row["student"]),
            "scoreStatus": GRADED,
            "score": row["score"],
            "scoreDate": day.isoformat() if as_date else self._timestamp(),
            "comment": row["comment"],
        }

    def _reference(self, kind: str, table: str, id: str) -> Fields:
        return {"href": self._sis.address(table, id), "sourcedId": id, "type": kind}

    def _timestamp(self) -> str:
        return self._predictions.made_at.strftime("%Y-%m-%dT%H:%M:%S.000Z")

    def _put(self, kind: str, id: str, fields: Fields) -> Answer | None:
        """The answer, if the SIS turned this record down."""
        if self.report.dry_run:
            return None
        record = {"sourcedId": id, "status": "active", "dateLastModified": self._timestamp()}
        action = Message("sis_action.store", kind=kind)
        url = self._sis.address(_COLLECTIONS[kind], id)
        answer = self._sis.call("PUT", url, action, {kind: record | fields})
        if answer.is_success:
            return None
        if answer.status in _RECORD_REFUSED:
            return answer
        raise refused(answer, action)

    def _refuse(self, why: Message, rows: list[int]) -> None:
        if earlier := next((each for each in self.report.refusals if each.detail == why), None):
            earlier.rows += rows
        else:
            self.report.refusals.append(Refusal(code=why.code, detail=why, rows=rows))


def _is_unchanged(row: Fields) -> bool:
    # Some systems keep no comments.
    return (
        row["old_state"] == GRADED
        and row["old_score"] == row["score"]
        and row["old_comment"] in (None, row["comment"])
    )


def _midday(day: date) -> str:
    """Midnight UTC would show as the day before in the Americas."""
    return f"{day.isoformat()}T12:00:00.000Z"
