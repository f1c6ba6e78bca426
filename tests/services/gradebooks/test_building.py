import random
from collections import defaultdict
from datetime import date
from statistics import mean

import pytest

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings
from app.services.gradebooks.names import own_id
from tests.services.gradebooks.building import Built
from tests.services.gradebooks.school import ITEMS, START, TODAY, day, three_cohorts

OLD = START["old"]


def untidy_school(seed):
    """Marks that come early, late or never, in every status, and items around the target."""
    rng, school = random.Random(seed), three_cohorts(seed=seed)
    for id in ("old", "last"):
        for number in range(6):
            due = day(START[id], rng.randrange(115))
            item = school.add_item(id, f"Task {number}", due, rng.choice(["work", "exams"]), 50)
            for student in range(12):
                school.add_result(f"{id}-{student}", item["sourcedId"], rng.randrange(60), due)
    for result in school["results"]:
        if not result["sourcedId"].startswith("now") and "Final" not in result["sourcedId"]:
            result["scoreDate"] = day(date.fromisoformat(result["scoreDate"]), rng.randint(-9, 30))
            others = ["exempt", "not submitted", "submitted", "partially graded"]
            result["scoreStatus"] = rng.choice(["fully graded"] * 9 + others)
            result["late"] = rng.choice(["true", "false", ""])
    rng.shuffle(school["results"])
    return school


def by_hand(school, student, cutoff):
    """One row's features, worked out with loops."""
    row, percents = {"late_work": 0, "missing_work": 0}, defaultdict(list)
    for result in school["results"]:
        if result["studentSourcedId"] != student:
            continue
        item = school.find("lineItems", result["lineItemSourcedId"])
        if item["title"] == "Final exam" or max(item["dueDate"], result["scoreDate"]) > cutoff:
            continue
        status = result["scoreStatus"]
        row["missing_work"] += status == "not submitted"
        row["late_work"] += result["late"] == "true" and status != "exempt"
        if status == "fully graded":
            row[item["title"]] = 100 * result["score"] / item["resultValueMax"]
            percents[item["categorySourcedId"]].append(row[item["title"]])
    for category, values in percents.items():
        row[school.find("categories", category)["title"] + " average"] = mean(values)
    return row


@pytest.mark.parametrize(("seed", "as_of"), [(0, None), (1, 45), (2, 75), (3, 200), (4, 35)])
def test_features_agree_with_a_calculation_by_hand(seed, as_of):
    school = untidy_school(seed)
    built = Built(school, as_of=as_of)
    features = [c.name for c in built.table.columns if c.type == "number" and not c.role][:-1]
    for row in built.rows[:24]:
        expected = by_hand(
            school, row["student_id"], day(START[row["class_id"]], min(as_of or 99, 99))
        )
        assert {name: row[name] for name in features if row[name] is not None} == pytest.approx(
            {name: value for name, value in expected.items() if name in features}
        )
        assert len(expected.keys() - features) <= ("rare_items" in built.notices)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_dated_after_as_of_changes_a_row(seed):
    school = untidy_school(seed)
    whole = Built(school, as_of=50)
    school.remove(
        "results",
        lambda result: (
            "Final" not in result["sourcedId"]
            and result["scoreDate"] > day(START[result["sourcedId"].partition("-")[0]], 50)
        ),
    )
    assert Built(school, as_of=50).rows == whole.rows


def test_as_of_counts_from_each_cohorts_own_start_and_includes_its_last_day(school):
    assert Built(school, as_of=30).table.frame["Quiz"].count() == 36
    assert "Quiz" not in Built(school, as_of=29).names


def test_a_regrade_after_as_of_leaves_the_mark_that_was_known(school):
    school.find("results", "old-0/Quiz")["score"] = 5
    school.add_result("old-0", "old/Quiz", 20, day(OLD, 55), id="regrade")
    assert Built(school, as_of=54)["old-0"]["Quiz"] == 25
    assert Built(school, as_of=55)["old-0"]["Quiz"] == 100


def test_the_target_and_what_follows_it_stay_out_however_late_as_of_is(school):
    school.add_item("old", "Course grade", day(OLD, 100), "exams")
    for number in range(12):
        school.add_result(f"old-{number}", "old/Course grade", 99, day(OLD, 100))
    school.find("results", "old-0/Final exam")["scoreDate"] = day(OLD, 3)
    built = Built(school, as_of=365)
    assert "Course grade" not in built.names
    assert "as_of_capped" in built.notices
    assert all(row["Exams average"] == row["Midterm"] for row in built.rows)


def test_now_is_the_day_of_the_latest_mark_and_the_default_warns_of_the_gap():
    school = three_cohorts(reached=45)
    assert "day 30" in Built(school).notices["as_of_not_reached"]
    built = Built(school, as_of="now")
    assert {row["as_of"] for row in built.rows} == {30}
    assert "Midterm" not in built.names
    assert "as_of_not_reached" not in built.notices


def test_work_that_is_not_due_yet_is_not_missing(school):
    school.add_item("now", "Essay", day(TODAY, 5))
    school.add_result("now-0", "now/Essay", 0, day(TODAY, -5), "not submitted")
    assert Built(school)["now-0"]["missing_work"] == 0


@pytest.mark.parametrize(
    ("status", "quiz", "missing", "notice"),
    [
        ("exempt", None, 0, None),
        ("not submitted", None, 1, None),
        ("partially graded", None, 0, None),
        ("ext:void", None, 0, "score_status_unknown"),
        ("Fully Graded", 150, 0, None),
    ],
)
def test_status_outranks_score(school, status, quiz, missing, notice):
    school.find("results", "old-0/Quiz").update(scoreStatus=status, score=30)
    school.find("results", "old-0/Final exam").update(scoreStatus=status, score=80)
    built = Built(school)
    row = built["old-0"]
    assert (row["Quiz"], row["missing_work"], row["Final exam"]) == (quiz, missing, quiz and 80)
    assert built.notices.keys() - {"rows_to_predict", "rows_without_final"} == {notice} - {None}


@pytest.mark.parametrize("score", ["A", "NaN", "inf", "1e300", ""])
def test_a_score_that_is_no_number_is_missing_and_counted(school, score):
    school.find("results", "old-0/Quiz")["score"] = score
    built = Built(school)
    assert built["old-0"]["Quiz"] is None
    assert "1 result " in built.notices["scores_unreadable"]


def test_cohorts_match_by_title_whatever_its_spelling_and_points(school):
    before = Built(school).rows
    for title, _, _, points in ITEMS:
        school.find("lineItems", f"old/{title}").update(
            title=f" {title.upper()}\xa0", resultValueMax=points * 2
        )
    for result in school["results"]:
        result["score"] *= 2 if result["sourcedId"].startswith("old") else 1
    built = Built(school, target="final  EXAM")
    assert built.rows == [pytest.approx(row) for row in before]
    assert "12 finals" in built.notices["finals_rescaled"]


def test_an_item_without_a_range_borrows_its_titles_or_stays_out_of_averages(school):
    before = Built(school)["old-0"]
    school.find("lineItems", "old/Homework")["resultValueMax"] = ""
    for id in START:
        school.find("lineItems", f"{id}/Quiz")["resultValueMax"] = ""
    built = Built(school)
    assert built["old-0"]["Coursework average"] == built["old-0"]["Homework"] == before["Homework"]
    assert built["old-0"]["Quiz"] == school.find("results", "old-0/Quiz")["score"]
    assert "3 line items" in built.notices["items_without_scale"]


def test_the_same_title_in_another_course_is_another_item(school):
    alone = Built(school).rows
    school.add_class("maths", OLD, course="Maths")
    both = Built(school)
    assert both["maths-0"]["English: Quiz"] is None
    assert both["old-0"]["Maths: Quiz"] is None
    assert both["old-0"]["English: Quiz"] == alone[0]["Quiz"]
    assert "'English', 'Maths'" in both.notices["several_courses"]
    assert Built(school, course=["english"]).rows == alone


def test_naming_a_course_joins_the_years_in_which_its_code_changed(school):
    for id in START:
        school.find("courses", f"course-{id}")["courseCode"] = f"ENG-{id}"
    assert Built(school).table.frame["course"].n_unique() == 3
    assert "Quiz" in Built(school, course=["English"]).names
    assert len(Built(school, course=["eng-old"]).rows) == 12


@pytest.mark.parametrize(
    ("terms", "classes"),
    [
        (["term-old"], {"old"}),
        (["2022"], {"old"}),
        (["autumn 2022", "term-now"], {"last", "now"}),
        (["Autumn"], set(START)),
        (["The year"], {"last"}),
    ],
)
def test_terms_narrow_the_classes(school, terms, classes):
    school.add("academicSessions", "year", title="The year")
    school.find("academicSessions", "term-last")["parentSourcedId"] = "year"
    assert {row["class_id"] for row in Built(school, term=terms).rows} == classes


def test_a_repeated_target_is_left_out_unless_the_term_picks_one(school):
    school.add("academicSessions", "spring", title="Spring")
    school.add_item("old", "Final exam", day(OLD, 105), id="second").update(
        academicSessionSourcedId="spring"
    )
    school.add_result("old-0", "second", 12, day(OLD, 105), id="resit")
    assert "1 class " in Built(school).notices["target_repeated"]
    spring = Built(school, term=["spring"])
    assert (len(spring.rows), spring["old-0"]["Final exam"]) == (12, 12)


def test_only_active_enrolments_of_open_classes_are_to_predict(school):
    school.remove("results", lambda result: result["sourcedId"] == "last-0/Final exam")
    school.find("enrollments", "e-now-0")["endDate"] = day(TODAY, -3)
    school.find("enrollments", "e-now-1")["status"] = "tobedeleted"
    school.find("users", "now-2")["status"] = "tobedeleted"
    school.find("enrollments", "e-now-3")["role"] = "teacher"
    school.add_result("now-4", "now/Final exam", 0, day(TODAY, 0), "exempt")
    school.find("enrollments", "e-now-5")["endDate"] = day(TODAY, -30)
    school.add("enrollments", "back", classSourcedId="now", userSourcedId="now-5", role="student")
    school.add_result("now-6", "now/Final exam", 0, day(TODAY, 0), "not submitted")
    school.add_class("next", date.fromisoformat(day(TODAY, 90)), students=1, reached=-1)
    built = Built(school)
    standings = {r["student_id"]: r["standing"] for r in built.rows if r["Final exam"] is None}
    assert standings == {
        "last-0": "no_final",
        "now-0": "withdrawn",
        "now-4": "exempt",
        "next-0": "not_started",
        **{f"now-{number}": "to_predict" for number in range(5, 12)},
    }
    assert "7 rows" in built.notices["rows_to_predict"]


def test_a_class_is_predicted_before_its_target_is_set_but_not_after_it_finished(school):
    school.remove(
        "lineItems", lambda item: item["sourcedId"] in ("now/Final exam", "old/Final exam")
    )
    built = Built(school)
    assert {row["class_id"] for row in built.rows} == {"last", "now"}
    assert (built["now-0"]["standing"], built["now-0"]["as_of"]) == ("to_predict", 99)
    assert {"classes_without_target", "results_without_item"} <= built.notices.keys()


def test_written_back_predictions_are_never_features(school):
    before = Built(school).rows
    school.add("categories", "renumbered", title="Scorecast predictions")
    for id, category in ((own_id("item"), "exams"), ("given by the SIS", "renumbered")):
        school.add_item("old", "Predicted Final exam", day(OLD, 5), category, id=id)
        for number in range(12):
            school.add_result(f"old-{number}", id, 50, day(OLD, 5), id=f"{id}{number}")
    assert Built(school).rows == before


def test_titles_cannot_take_a_fixed_name_or_single_out_a_student(school):
    for id in START:
        school.find("lineItems", f"{id}/Quiz")["title"] = "Student_ID"
        school.find("lineItems", f"{id}/Homework")["title"] = "Exams\n\x1faverage"
    school.add_item("old", "Make-up for Zyxwv", day(OLD, 5))
    school.add_result("old-0", "old/Make-up for Zyxwv", 50, day(OLD, 5))
    built = Built(school)
    assert {"student_id", "Student_ID (2)", "Exams average", "Exams average (2)"} < set(built.names)
    assert "Zyxwv" not in str([built.names, built.notices])


def test_a_wide_gradebook_keeps_its_fullest_items_within_the_limit(school):
    school.remove("results", lambda result: result["sourcedId"] == "old-0/Quiz")
    built = Built(school, Settings(max_columns=16))
    assert len(built.names) == 16
    assert "Quiz" not in built.names
    assert built["old-1"]["Coursework average"] == Built(school)["old-1"]["Coursework average"]


def test_demographics_are_opt_in_and_hold_no_birth_date(school):
    school.find("demographics", "old-0").update(asian="TRUE", hispanicOrLatinoEthnicity="false")
    school.find("demographics", "old-1").update(asian="true", white="true")
    plain, built = Built(school), Built(school, demographics=True)
    added = [name for name in built.names if name not in plain.names]
    assert {name: built["old-0"][name] for name in added} == {
        "sex": "female",
        "race": "Asian",
        "hispanic_or_latino": "false",
    }
    assert built["old-1"]["race"] == "Two or more races"


@pytest.mark.parametrize(
    ("options", "code", "hint"),
    [
        ({"target": "Finals"}, "unknown_target", "'Final exam'"),
        ({"course": ["Latin"]}, "unknown_course", "'English'"),
        ({"term": ["Winter"]}, "unknown_term", "'Autumn 2021'"),
    ],
)
def test_an_unknown_name_is_refused_with_those_that_exist(school, options, code, hint):
    with pytest.raises(InvalidInputError, match=hint) as refusal:
        Built(school, **options)
    assert refusal.value.code == code


def test_a_term_without_any_mark_yet_still_has_its_rows(school):
    school["results"] = [school["results"][0] | {"status": "tobedeleted"}]
    built = Built(school, as_of="now")
    assert [row["standing"] for row in built.rows].count("to_predict") == 12
