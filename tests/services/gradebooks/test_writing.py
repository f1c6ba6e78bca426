"""Write-back's work, in this process, against a SIS in each state."""

import copy
from datetime import UTC, datetime

import polars as pl
import pytest

from app.infra.errors import ScorecastError
from app.services.gradebooks.sis.client import open_sis
from app.services.gradebooks.sis.writing import CATEGORY, Predictions, write_back
from tests.services.gradebooks.building import access_to
from tests.services.gradebooks.school import START, TODAY, day

TITLE = "Predicted Final exam"


def written(sis, scores=(61.5, 72.0, 83.5), classes=("now",) * 3, dry_run=False, **connection):
    rows = pl.DataFrame(
        {
            "row": [1, 2, 3],
            "class": list(classes),
            "student": [f"{id}-{number}" for number, id in enumerate(classes)],
            "is_waiting": True,
            "score": list(scores),
            "comment": "A forecast.",
            "min": 0.0,
            "max": 100.0,
        }
    )
    made_at = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
    predictions = Predictions("english", "Final exam", TITLE, made_at, rows)
    sis.calls.clear()
    with open_sis(access_to(sis, **connection), "gradebook.createput") as client:
        return write_back(client, predictions, TODAY, lambda share: None, dry_run=dry_run)


def refusals(report):
    return {refusal.code: refusal.rows for refusal in report.refusals}


def ours(sis, table):
    return [record for id, record in sis.tables[table].items() if id.startswith(CATEGORY[:9])]


def test_it_adds_a_weightless_item_and_touches_nothing_else(sis):
    before = copy.deepcopy(sis.tables)
    rehearsal = written(sis, dry_run=True)
    assert sis.tables == before
    report = written(sis)
    assert report.model_dump() == rehearsal.model_dump() | {"dry_run": False}
    assert (report.line_items_written, report.written, report.notices) == (1, 3, [])
    assert all(before[table].items() <= sis.tables[table].items() for table in before)
    (category,), (item,) = ours(sis, "categories"), ours(sis, "lineItems")
    assert (category["weight"], item["category"]["sourcedId"]) == (0, category["sourcedId"])
    assert (item["title"], item["school"]["sourcedId"]) == (TITLE, "school")
    assert item["dueDate"].startswith(day(START["now"], 100))
    scores = {result["student"]["sourcedId"]: result["score"] for result in ours(sis, "results")}
    assert scores == {"now-0": 61.5, "now-1": 72.0, "now-2": 83.5}


def test_a_repeat_sends_only_what_changed(sis):
    written(sis)
    assert (written(sis).unchanged, sis.puts()) == (3, [])
    report = written(sis, scores=(61.5, 70.0, 83.5))
    assert (report.written, report.unchanged, len(sis.puts())) == (1, 2, 1)
    assert [result["score"] for result in ours(sis, "results")] == [61.5, 70.0, 83.5]


def test_version_1_1_gets_its_own_fields_and_a_notice_about_the_weight(sis):
    sis.version = "1.1"
    report = written(sis, score_date_format="date")
    assert [notice.code for notice in report.notices] == ["weight_unknown"]
    (item,) = ours(sis, "lineItems")
    assert ("school" in item, item["gradingPeriod"]["sourcedId"]) == (False, "term-now")
    assert {result["scoreDate"] for result in ours(sis, "results")} == {"2025-03-04"}


@pytest.mark.parametrize(
    ("table", "id", "change", "expected"),
    [
        ("academicSessions", "term-now", {"endDate": day(TODAY, 0)}, {"class_closed": [1, 2, 3]}),
        ("classes", "now", {"status": "tobedeleted"}, {"class_closed": [1, 2, 3]}),
        ("classes", "now", {"terms": []}, {"class_closed": [1, 2, 3]}),
        ("lineItems", "now/Quiz", {"title": TITLE.upper()}, {"item_not_ours": [1, 2, 3]}),
        ("enrollments", "e-now-1", {"endDate": day(TODAY, 0)}, {"not_enrolled": [2]}),
        ("enrollments", "e-now-1", {"status": "tobedeleted"}, {"not_enrolled": [2]}),
        (
            "results",
            "now-2/Quiz",
            {"lineItem": {"sourcedId": "now/Final exam"}},
            {"already_graded": [3]},
        ),
    ],
)
def test_the_sis_as_it_is_today_decides_what_is_refused(sis, table, id, change, expected):
    sis.tables[table][id] |= change
    report = written(sis)
    assert refusals(report) == expected
    assert len(ours(sis, "results")) == report.written == 3 - report.refused
    assert bool(sis.puts()) == bool(report.written)


def test_a_finished_class_and_a_row_without_a_prediction_are_refused(sis):
    report = written(sis, scores=(50.0, None, 60.0), classes=("old", "now", "now"))
    assert refusals(report) == {"class_closed": [1], "not_predicted": [2]}
    assert [item["class"]["sourcedId"] for item in ours(sis, "lineItems")] == ["now"]


@pytest.mark.parametrize(
    "change", [{"status": "tobedeleted"}, {"category": {"sourcedId": "exams"}}]
)
def test_an_item_that_a_teacher_took_over_is_left_alone(sis, change):
    written(sis)
    ours(sis, "lineItems")[0].update(change)
    assert refusals(written(sis, scores=(1.0, 2.0, 3.0))) == {"item_changed": [1, 2, 3]}
    assert sis.puts() == []


def test_a_result_that_a_teacher_entered_is_left_alone(sis):
    written(sis, scores=(61.5, None, 83.5))
    typed = {"sourcedId": "typed", "student": {"sourcedId": "now-1"}}
    sis.tables["results"]["typed"] = ours(sis, "results")[0] | typed
    assert (refusals(written(sis)), sis.puts()) == ({"result_not_ours": [2]}, [])


def test_nothing_is_written_into_a_category_with_a_weight(sis):
    def give_weight(call):
        sis.tables["categories"].get(CATEGORY, {})["weight"] = 10

    sis.intercept = give_weight
    for _ in range(2):
        with pytest.raises(ScorecastError, match="would count towards real grades"):
            written(sis)
    assert ours(sis, "lineItems") == []


@pytest.mark.parametrize(
    ("word", "expected"),
    [(b"now-1", {"sis_refused_result": [2]}), (b"dueDate", {"sis_refused_item": [1, 2, 3]})],
)
def test_what_the_sis_refuses_is_reported_by_row_and_not_in_its_words(sis, word, expected):
    sis.intercept = lambda call: word in call.body and (422, {}, {"imsx_description": "now-1"})
    report = written(sis)
    assert refusals(report) == expected
    assert report.written == 3 - report.refused
    assert "now-1" not in report.model_dump_json()


def test_a_run_that_broke_off_is_finished_by_the_next(sis):
    sis.intercept = lambda call: b"now-2" in call.body and (503, {"Retry-After": 0}, {})
    with pytest.raises(ScorecastError) as failure:
        written(sis)
    assert (failure.value.code, failure.value.facts) == ("sis_unavailable", {"written": 2})
    sis.intercept = lambda call: None
    report = written(sis)
    assert (report.written, report.unchanged) == (1, 2)
