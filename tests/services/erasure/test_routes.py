import hashlib
import json
import sqlite3
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from app.services.access.records import IdempotencyRecord
from tests.deployment import eventually, ok, problem, sqlite_only, unique
from tests.faults.havoc import fork_servers, frozen
from tests.services.erasure.people import (
    ROW,
    codes,
    cohort,
    erase,
    export,
    files_with,
    held_out,
    new_id,
    outcomes,
    result_of,
    rows_of,
    send_batch,
    send_erasure,
    tables_with,
)


def test_a_person_goes_from_rows_results_models_and_files(api, backend):
    rows, later = cohort(), cohort(5, seed=1, header="Pupil  No")
    person, remark = rows[4]["student_id"], f"ill {new_id()}"
    rows[4]["homework"], later[2]["Pupil  No"] = remark, person.lower()
    dataset, other = api.upload(rows), api.upload(later)
    model = api.train(dataset)["model"]
    api.train(dataset, model=model, id_column="student_id", seed=3, promote=True)
    ok(api.put(f"/v1/models/{model}/aliases/staging", json={"version": 2}))
    batch = api.finish(send_batch(api, model, dataset))
    scored, columns = result_of(api, batch), ["STUDENT_ID", "pupil no"]
    assert "dataset_blobs" in tables_with(api, person)
    assert {"datasets", "versions", "batch_blobs"} <= tables_with(api, remark)
    # Compression or a page's end now and then splits one of them.
    assert files_with(api, person) or files_with(api, remark) or backend == "postgres"

    planned = erase(api, person, columns, dry_run=True)
    assert outcomes(planned) == [(1, "deleted", None), (2, "retrained", None)]
    assert result_of(api, batch) == scored
    assert api.predict(model, [ROW])["version"] == 2
    assert tables_with(api, person) == {"dataset_blobs"}

    report = erase(api, f" {person} ", columns)

    for text in (person, remark):
        assert (tables_with(api, text), files_with(api, text)) == (set(), set())
    assert outcomes(report) == [(1, "deleted", None), (2, "retrained", 3)]
    assert report["rows"] == planned["rows"] == 2
    assert report["datasets"] == planned["datasets"]
    assert report["datasets"] == [
        {"dataset": dataset, "rows": 1, "rows_left": 29},
        {"dataset": other, "rows": 1, "rows_left": 4},
    ]
    assert report["batches"] == [{"job": batch["id"], "rows": 1}]
    assert ("left_by_postgres" in codes(report)) == (backend == "postgres")

    rest = rows[:4] + rows[5:]
    assert rows_of(api, dataset) == rest
    profile = ok(api.get(f"/v1/datasets/{dataset}"))["columns"][-1]
    assert profile["mean"] == pytest.approx(statistics.mean(row["final"] for row in rest))
    assert result_of(api, batch) == scored[:4] + scored[5:]
    counts = api.finish(batch)["result"]
    assert (batch["result"]["failed_rows"], counts["failed_rows"], counts["rows"]) == (1, 0, 29)

    assert ok(api.get(f"/v1/models/{model}"))["aliases"] == {"production": 3, "staging": 3}
    problem(api.send_rows(model, [ROW], version=2), 404, "version_not_found")
    why = problem(api.post(f"/v1/models/{model}/aliases/production/rollback"), 409)
    assert "an erasure deleted version 1" in why
    assert "rollback_lost" in codes(planned) & codes(report)
    never_had = api.train(api.upload(rest), id_column="student_id", seed=3)["model"]
    assert api.predict(model, [ROW])["predictions"] == api.predict(never_had, [ROW])["predictions"]
    (event,) = ok(api.get("/v1/audit", params={"type": "dataset.erased", "dataset": other}))[
        "items"
    ]
    assert event["data"]["rows"] == 1


def test_a_series_goes_from_a_forecast_and_from_the_error_that_named_it(api):
    person, other = new_id(), new_id()
    rows = [
        {"student_id": id, "year": 2015 + step, "final": 50 + step * slope + step % 2}
        for slope, id in enumerate((person, other), start=1)
        for step in range(6)
    ]
    settings = {"algorithm": None, "series_column": "student_id", "time_column": "year"}
    body = {"rows": rows, "types": {"student_id": "category"}}
    dataset = ok(api.post("/v1/datasets/from-rows", json=body), 201)["id"]
    model = api.train(dataset, **settings)["model"]
    faulty = api.upload([*rows, rows[0]])
    failed = api.finish(api.send_training(faulty, **settings))
    assert {"datasets", "jobs", "versions", "version_blobs"} <= tables_with(api, person)

    assert outcomes(erase(api, person)) == [(1, "retrained", 2)]

    assert tables_with(api, person) == set()
    redacted = failed["error"]["detail"].replace(repr(person), "[erased]")
    assert api.finish(failed)["error"]["detail"] == redacted
    answer = ok(api.post(f"/v1/models/{model}/forecast", json={"horizon": 1}))
    assert [series["id"] for series in answer["forecasts"]] == [other]


@sqlite_only
def test_an_alias_answers_throughout(api):
    rows, done = cohort(), threading.Event()
    model = api.train(api.upload(rows))["model"]

    def keep_asking():
        versions = [api.predict(model, [ROW])["version"]]
        while not done.wait(0.005):
            versions.append(api.predict(model, [ROW])["version"])
        return versions

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            erase(api, rows[0]["student_id"])
            assert api.predict(model, [ROW])["version"] == 2
        finally:
            done.set()
    assert asking.result() == sorted(asking.result())


@sqlite_only
def test_a_version_that_skipped_the_person_is_kept_with_its_rows_renumbered(api):
    first, second = cohort(12), cohort(20, seed=1)
    second[3]["final"], second[3]["homework"] = None, (remark := f"ill {new_id()}")
    model = api.train([api.upload(first), api.upload(second)])["model"]
    before = held_out(api, model, 1).sort("row")
    assert "versions" in tables_with(api, remark)

    assert outcomes(erase(api, second[3]["student_id"])) == [(1, "kept", None)]

    after = held_out(api, model, 1).sort("row")
    assert after.drop("row").equals(before.drop("row"))
    finals = [row["final"] for row in first + second if row["final"] is not None]
    assert after.select("row", "actual").rows() == list(enumerate(finals))
    assert tables_with(api, remark) == set()


@sqlite_only
@pytest.mark.parametrize("features", [None, ["homework", "midterm"]])
def test_retraining_needs_no_column_that_a_deleted_for_dataset_lacked(api, features):
    rows = cohort()
    future = api.upload([{"homework": row["homework"]} for row in rows])
    version = api.train(api.upload(rows), for_dataset=future, features=features)
    ok(api.delete(f"/v1/datasets/{future}"), 204)

    assert outcomes(erase(api, rows[0]["student_id"])) == [(1, "retrained", 2)]

    retrained = ok(api.get(f"/v1/models/{version['model']}/versions/2"))
    assert [feature["name"] for feature in retrained["features"]] == ["homework"]


@sqlite_only
def test_an_alias_is_left_without_a_model_only_if_that_is_accepted(api):
    rows = cohort()
    for row in rows[2:]:
        row["student_id"] = rows[2]["student_id"]
    dataset, person = api.upload(rows), rows[2]["student_id"]
    model = api.train(dataset, features=["homework", "midterm"])["model"]

    assert "aliases_lost" in codes(erase(api, person, dry_run=True))
    error = api.finish(send_erasure(api, person))["error"]
    assert error["code"] == "aliases_lost"
    assert model in error["detail"] and "`accept_alias_loss`" in error["detail"]
    assert (rows_of(api, dataset), api.predict(model, [ROW])["version"]) == (rows, 1)

    report = erase(api, person, accept_alias_loss=True)

    assert outcomes(report) == [(1, "not_retrained", None)]
    assert "rows" in report["versions"][0]["reason"]
    assert "aliases_lost" in codes(report)
    problem(api.send_rows(model, [ROW]), 404, "model_not_found")
    assert tables_with(api, rows[2]["student_id"]) == set()


@sqlite_only
def test_a_dataset_left_with_no_rows_still_answers(api):
    learned, person = api.upload(cohort()), new_id()
    model = api.train(learned)["model"]
    content = f"student_id,homework,midterm,final\n{person},80,71,70\n".encode()
    dataset = api.upload(content, filename=f"{person}.csv")
    batch = api.finish(send_batch(api, model, dataset))

    report = erase(api, person)

    assert report["datasets"] == [{"dataset": dataset, "rows": 1, "rows_left": 0}]
    assert (report["versions"], tables_with(api, person)) == ([], set())
    assert rows_of(api, dataset) == result_of(api, batch) == []
    for format in ("csv", "xlsx"):
        query = {"format": format, "order": "risk"}
        assert api.get(f"/v1/jobs/{batch['id']}/result", params=query).status_code == 200
    problem(api.send_training(dataset), 422)
    problem(api.send_training(learned, for_dataset=dataset), 422)
    problem(send_batch(api, model, dataset), 422)
    api.train([learned, dataset])
    assert "person_not_found" in codes(erase(api, person))


@sqlite_only
def test_a_request_that_may_have_missed_says_so(api):
    header, person = unique("id"), new_id()
    named = api.upload([{header: "007", "tutor_id": person}, {header: "008", "tutor_id": "T1"}])
    unnamed = api.upload(cohort(3))

    assert repr(header) in problem(send_erasure(api, 7, [header + "x"]), 422, "unknown_column")
    for nobody in ("", " ", "NULL", True, None):
        problem(send_erasure(api, nobody, [header]), 422, "invalid_request")
    report = erase(api, 7, [header, "absent"])
    assert (report["rows"], report["datasets_searched"], len(rows_of(api, named))) == (0, 1, 2)
    notices = {notice["code"]: notice["message"] for notice in report["notices"]}
    assert named in notices["similar_id"] and "'absent'" in notices["column_not_found"]
    assert {"person_not_found", "datasets_not_searched"} <= notices.keys()
    assert len(rows_of(api, unnamed)) == 3
    assert "found_elsewhere" in codes(export(api, person, [header]))


@sqlite_only
def test_it_succeeds_only_once_a_reader_has_let_the_log_be_emptied(api):
    rows = cohort(3)
    dataset, person = api.upload(rows), rows[0]["student_id"]
    with closing(sqlite3.connect(api.deployment.database().file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM datasets").fetchall()
        job = ok(send_erasure(api, person), 202)
        eventually(lambda: f"{job['id']} is waiting for a reader" in api.process.log.read_text())
        assert len(rows_of(api, dataset)) == 2
        assert ok(api.get(f"/v1/jobs/{job['id']}"))["status"] == "running"
        problem(api.post(f"/v1/jobs/{job['id']}/cancel"), 409)

    assert api.finish(job)["status"] == "succeeded"
    assert files_with(api, person) == set()


@sqlite_only
def test_a_cancelled_erasure_keeps_neither_the_id_nor_a_plain_digest_of_it(api):
    person, token = new_id(), {"Idempotency-Key": unique()}
    api.upload(cohort())
    [forks] = fork_servers(api.process)
    with frozen(forks):
        job = ok(send_erasure(api, person, headers=token), 202)
        assert (tables_with(api, person), bool(files_with(api, person))) == ({"jobs"}, True)

        ok(api.post(f"/v1/jobs/{job['id']}/cancel"))

    assert tables_with(api, person) == set()
    eventually(lambda: not files_with(api, person))
    assert ok(send_erasure(api, person, headers=token), 202)["id"] == job["id"]
    problem(send_erasure(api, new_id(), headers=token), 422, "idempotency_key_reused")
    body = {
        "person": person,
        "columns": ["student_id"],
        "dry_run": False,
        "accept_alias_loss": False,
    }
    plain = hashlib.sha256(json.dumps(["/v1/erasures", body], sort_keys=True).encode()).hexdigest()
    with api.deployment.database().read() as db:
        assert (
            db.scalars(
                select(IdempotencyRecord.request_digest).filter_by(resource_id=job["id"])
            ).one()
            != plain
        )


def test_the_export_has_the_persons_rows_and_predictions_and_stores_nothing(api):
    first, second = cohort(12), cohort(20, seed=1)
    person = second[5]["student_id"]
    second[5]["homework"] = "absent"
    dataset = api.upload(second)
    model = api.train([api.upload(first), dataset])["model"]
    batch = api.finish(send_batch(api, model, dataset))

    found = export(api, person)

    (held,) = found["datasets"]
    assert (held["dataset"], held["rows"]) == (dataset, [second[5]])
    (scored,) = held["batches"]
    assert [each["value"] for each in scored["predictions"]] == [result_of(api, batch)[5]["value"]]
    (version,) = found["versions"]
    assert (version["model"], version["aliases"]) == (model, ["production"])
    assert [each["actual"] for each in version["held_out"]] == [second[5]["final"]]
    assert tables_with(api, person) == {"dataset_blobs"}
    assert person not in api.process.log.read_text()
    events = ok(api.get("/v1/audit", params={"type": "person.exported"}))["items"]
    assert events[0]["data"] == {"rows": 1}


@sqlite_only
def test_the_export_keeps_each_versions_own_entries_and_aliases(api):
    rows = cohort(20)
    dataset, model = api.upload(rows), unique()
    targets = ["final", "midterm", "homework"]
    for target in targets:
        api.train(dataset, model=model, target=target)
    for alias in ("trial", "candidate"):
        ok(api.put(f"/v1/models/{model}/aliases/{alias}", json={"version": 3}))

    versions = export(api, rows[5]["student_id"])["versions"]

    assert [each["aliases"] for each in versions] == [["production"], [], ["candidate", "trial"]]
    actuals = [[entry["actual"] for entry in each["held_out"]] for each in versions]
    assert actuals == [[rows[5][target]] for target in targets]
