import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.deployment import ok, problem, sqlite_only, unique
from tests.services.erasure.people import erase, files_with, new_id, outcomes, tables_with
from tests.services.gradebooks.sis import SECRET
from tests.services.gradebooks.steps import connect, score, send_bundle, to_predict, write_back

NIGHTLY = Path(__file__).parents[3] / "examples" / "nightly.py"


@pytest.fixture
def dataset(admin, school):
    return ok(send_bundle(admin, school.bundle()), 201)["id"]


def predictions_in(sis):
    results = sis.tables["results"].values()
    return {result["student"]["sourcedId"]: result for result in results if "comment" in result}


def run_nightly(api, connection, model, *options, status=0):
    arguments = ["--connection", connection, "--model", model, "--target", "Final exam"]
    variables = {"SCORECAST_URL": str(api.base_url), "SCORECAST_KEY": api.key}
    run = subprocess.run(
        [sys.executable, NIGHTLY, *arguments, *options],
        env=os.environ | variables | {"NO_PROXY": "*"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status, run.stderr
    return run.stdout + run.stderr


def test_only_waiting_rows_are_written_and_only_when_asked(admin, sis, dataset):
    connection = connect(admin, sis)
    batch = score(admin, admin.train(dataset, target="Final exam")["model"], dataset)
    rehearsal = write_back(admin, connection, batch)["result"]
    assert (rehearsal["dry_run"], rehearsal["written"], sis.puts()) == (True, 12, [])
    assert "createput" not in str(sis.tokens)

    report = write_back(admin, connection, batch, dry_run=False)["result"]
    (refusal,) = report["refusals"]
    assert (refusal["code"], refusal["rows"]) == ("not_to_predict", list(range(1, 25)))
    written = predictions_in(sis)
    for item in ok(admin.get(f"/v1/jobs/{batch}/result"))["items"][24:]:
        result = written.pop(item["row"]["student_id"])
        assert result["score"] == pytest.approx(item["value"], abs=0.0051)
        assert f"90% interval: {round(item['interval']['low'], 2)} to " in result["comment"]
    assert written == {}

    sis.calls.clear()
    assert write_back(admin, connection, batch, dry_run=False)["result"]["unchanged"] == 12
    assert sis.puts() == []


@sqlite_only
def test_a_pass_mark_writes_the_chance_of_failing(admin, sis, dataset):
    model = admin.train(dataset, target="Final exam", pass_mark=65, features=["Quiz"])["model"]
    batch = score(admin, model, to_predict(admin, dataset))
    report = write_back(admin, connect(admin, sis), batch, dry_run=False)["result"]
    assert report["title"] == "Chance of fail in Final exam (%)"
    items = ok(admin.get(f"/v1/jobs/{batch}/result"))["items"]
    chances = {item["row"]["student_id"]: 100 * item["probabilities"]["fail"] for item in items}
    scores = {student: result["score"] for student, result in predictions_in(sis).items()}
    assert scores == pytest.approx(chances, abs=0.5)


@sqlite_only
def test_a_batch_that_does_not_fit_the_gradebook_is_refused_at_once(admin, sis, school, dataset):
    address = f"/v1/connections/{connect(admin, sis)}/write-backs"

    def refusal(model, rows, code):
        return problem(admin.post(address, json={"batch": score(admin, model, rows)}), 422, code)

    students = admin.upload()
    refusal(admin.train(students)["model"], students, "not_oneroster")
    other = admin.train(dataset, target="Quiz", features=["Homework"])["model"]
    assert "'Quiz'" in refusal(other, dataset, "target_differs")
    school.find("lineItems", "now/Final exam")["resultValueMax"] = 50
    halved = ok(send_bundle(admin, school.bundle()), 201)["id"]
    model = admin.train(dataset, target="Final exam")["model"]
    assert "out of 50" in refusal(model, halved, "target_differs")
    problem(admin.post(address, json={"batch": "unknown"}), 404, "job_not_found")
    assert sis.calls == []


@sqlite_only
def test_the_nightly_script_trains_when_as_of_moves_and_clears_up(admin, sis):
    model, connection = unique(), connect(admin, sis)
    night = partial(run_nightly, admin, connection, model)
    midterms = {id: sis.tables["results"].pop(id) for id in (f"now-{n}/Midterm" for n in range(12))}
    assert "Trained version 1" in night("--write")
    early = {student: result["score"] for student, result in predictions_in(sis).items()}
    assert len(early) == 12
    second = night()
    assert "Version 1 is up to date" in second
    assert "Would write 0 predictions; 12 unchanged" in second

    sis.tables["results"] |= midterms
    assert "Trained version 2" in night("--write")
    assert {student: result["score"] for student, result in predictions_in(sis).items()} != early
    (version,) = ok(admin.get(f"/v1/models/{model}/versions"))["items"]
    assert version["validation"]["by_cohort"] == "school_year"
    datasets = ok(admin.get("/v1/datasets", params={"limit": 1000}))["items"]
    assert [each["row_count"] for each in datasets if model in each["name"]] == [12, 36]
    assert "unknown_course" in night("--course", "Latin", status=1)


@sqlite_only
def test_students_can_be_erased_between_two_nights(admin, sis):
    model, connection, former, present = unique(), connect(admin, sis), new_id(), new_id()
    renamed = json.dumps(sis.tables).replace("old-3", former).replace("now-3", present)
    sis.tables |= json.loads(renamed)
    assert "Wrote 12 predictions" in run_nightly(admin, connection, model, "--write")
    jobs = ok(admin.get("/v1/jobs", params={"model": model}))["items"]
    (batch,) = [job["id"] for job in jobs if job["kind"] != "training"]

    report = erase(admin, present)
    assert (report["rows"], outcomes(report)) == (2, [(1, "kept", None)])
    written = write_back(admin, connection, batch, dry_run=False)["result"]
    assert (written["written"], written["unchanged"], written["refused"]) == (0, 11, 0)
    assert outcomes(erase(admin, former)) == [(1, "retrained", 2)]
    stale = admin.post(f"/v1/connections/{connection}/write-backs", json={"batch": batch})
    assert "Score the dataset again" in problem(stale, 409, "version_deleted")

    for table, records in sis.tables.items():
        sis.tables[table] = {
            id: record
            for id, record in records.items()
            if former not in str(record) and present not in str(record)
        }
    night = run_nightly(admin, connection, model, "--write")

    assert "Pulled 34 enrolments, 11 of" in night and "Version 2 is up to date" in night
    assert len(predictions_in(sis)) == 11
    for text in (former, present, SECRET, "pw0rd", "Zyxwv"):
        assert (tables_with(admin, text), files_with(admin, text)) == (set(), set())
