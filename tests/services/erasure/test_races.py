"""The server has no worker. The tests run its jobs, and act between a job's work and its commit."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from pydantic import SecretStr
from sqlalchemy import text

from app.infra import child_process
from app.infra.database.connection import Database
from app.infra.database.lookups import LookupCache
from app.infra.errors import InvalidInputError, StorageFullError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.infra.traces import TracedError
from app.server.worker.kinds import KINDS
from app.server.worker.maintenance import TOO_MANY_TRIES, QueueMaintenance
from app.server.worker.runner import JobRunner
from app.services.access.idempotency import IdempotentRequest
from app.services.datasets.intake import store_once
from app.services.datasets.revisions import OutdatedError, revisions_read
from app.services.datasets.service import load_table
from app.services.datasets.suppression import SuppressionList
from app.services.erasure import retraining
from app.services.jobs.queue import dbos_client
from app.services.registry.cache import ModelCache
from tests.deployment import ok, sqlite_only, unique
from tests.services.erasure.people import (
    codes,
    cohort,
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

# Writers take turns on both databases, so these races are the same on either.
pytestmark = sqlite_only

LIMITS = child_process.Limits(Message("activity.job"), "JOB", seconds=1, memory_mb=1)


@pytest.fixture
def api(shared):
    return shared("--no-worker")


@pytest.fixture
def run(api, monkeypatch):
    """Runs a job that has been sent, with `meanwhile` before its first outcome is stored."""
    monkeypatch.setattr(
        child_process, "run", lambda _, function, *inputs, **_options: function(*inputs)
    )
    database, settings = api.deployment.database(), Settings(**api.deployment.settings)

    def run_job(response, meanwhile=None):
        waiting = [meanwhile] if meanwhile else []

        class Interrupted(JobRunner):
            def _compute(self, *arguments):
                try:
                    return super()._compute(*arguments)
                finally:
                    if waiting:
                        waiting.pop()()

        job = ok(response, 202)
        Interrupted(database, settings, KINDS).run(job["id"])
        return api.finish(job)

    yield run_job
    database.close()


def test_a_training_or_batch_that_read_the_person_runs_again(api, run):
    rows, model, clean = cohort(), unique(), unique()
    dataset = api.upload(rows)
    run(api.send_training(api.upload(cohort(seed=1)), model=clean))
    before = result_of(api, run(send_batch(api, clean, dataset)))

    def erasing(index):
        return lambda: run(send_erasure(api, rows[index]["student_id"]))

    batch = run(send_batch(api, clean, dataset), erasing(0))
    run(api.send_training(dataset, model=model), erasing(1))

    assert result_of(api, batch) == before[2:]
    learned = held_out(api, model, 1).sort("row")["actual"].to_list()
    assert learned == [row["final"] for row in rows[2:]]


def test_an_error_that_quotes_the_person_is_not_stored_after_the_erasure(api, run):
    person, other = new_id(), new_id()
    rows = [{"student_id": other, "year": 2015 + step, "final": 50 + step} for step in range(6)]
    dataset = api.upload(rows + [{"student_id": person, "year": 2015, "final": 1}] * 2)
    settings = {"algorithm": None, "series_column": "student_id", "time_column": "year"}
    assert person in run(api.send_training(dataset, **settings))["error"]["detail"]

    job = run(api.send_training(dataset, **settings), lambda: run(send_erasure(api, person)))

    assert (job["status"], tables_with(api, person)) == ("succeeded", set())


def test_two_erasures_of_one_dataset_both_hold(api, run):
    rows = cohort()
    dataset = api.upload(rows)
    run(api.send_training(dataset))
    first, second = (send_erasure(api, row["student_id"]) for row in (rows[5], rows[2]))

    job = run(first, lambda: run(second))

    assert rows_of(api, dataset) == rows[:2] + rows[3:5] + rows[6:]
    assert outcomes(job["result"]) == [(2, "retrained", 3)]


@pytest.mark.parametrize("change", ["upload", "version", "alias", "batch", "deletion"])
def test_what_changes_while_an_erasure_computes_does_not_escape_it(api, run, change):
    rows, model, batches = cohort(), unique(), []
    dataset, person = api.upload(rows), rows[0]["student_id"]
    for _ in range(2):
        run(api.send_training(dataset, model=model))
    path = f"/v1/models/{model}"
    meanwhile, expected = {
        "upload": (lambda: api.upload(rows), ["retrained", "deleted"]),
        "version": (
            lambda: run(api.send_training(dataset, model=model, promote=True)),
            ["deleted", "deleted", "retrained"],
        ),
        "alias": (
            lambda: ok(api.put(f"{path}/aliases/production", json={"version": 2})),
            ["deleted", "retrained"],
        ),
        "batch": (
            lambda: batches.append(run(send_batch(api, model, dataset))),
            ["retrained", "deleted"],
        ),
        "deletion": (lambda: [api.delete(path), api.delete(f"/v1/datasets/{dataset}")], []),
    }[change]

    report = run(send_erasure(api, person), meanwhile)["result"]

    assert [version["outcome"] for version in report["versions"]] == expected
    assert report["rows"] == {"upload": 2, "deletion": 0}.get(change, 1)
    assert tables_with(api, person) == set()
    assert [len(result_of(api, batch)) for batch in batches] == [29] * (change == "batch")


def test_a_call_that_resolved_the_alias_just_before_the_erasure_gets_the_new_version(api, run):
    rows, database = cohort(), api.deployment.database()
    model = run(api.send_training(api.upload(rows)))["model"]

    class Overtaken(ModelCache):
        def _load(self, name, number):
            if number == 1:
                run(send_erasure(api, rows[0]["student_id"]))
            return super()._load(name, number)

    cache = Overtaken(database, LookupCache(database), Settings())
    # In a thread, since a browser test may have left this one an event loop.
    with ThreadPoolExecutor() as pool:
        assert (
            pool.submit(copy_context().run, asyncio.run, cache.get(model, "production"))
            .result()
            .number
            == 2
        )


def test_a_copy_of_rows_that_were_read_before_the_erasure_is_refused(api, run):
    rows, database = cohort(3), api.deployment.database()
    dataset = api.upload(rows)
    with database.read() as db:
        table, sources = load_table(db, dataset), revisions_read(db)
    run(send_erasure(api, rows[0]["student_id"]))

    with pytest.raises(OutdatedError):
        store_once(
            database,
            Settings(),
            IdempotentRequest("key", None, "", b""),
            lambda: ("copy", table),
            sources=sources,
        )


@pytest.mark.parametrize("error", [InvalidInputError("time_limit", **vars(LIMITS)), TracedError()])
def test_a_retraining_that_breaks_stops_the_erasure_unless_that_is_accepted(
    api, run, monkeypatch, error
):
    def fit(inputs, progress):
        raise error

    rows = cohort()
    run(api.send_training(api.upload(rows)))
    monkeypatch.setattr(retraining, "fit_version", fit)

    stopped = run(send_erasure(api, rows[0]["student_id"]))
    job = run(send_erasure(api, rows[0]["student_id"], accept_alias_loss=True))

    assert stopped["error"]["code"] == "aliases_lost"
    assert outcomes(job["result"]) == [(1, "not_retrained", None)]


def test_an_erasure_that_fails_forgets_the_id(api, run):
    def fail():
        raise InvalidInputError("memory_limit", **vars(LIMITS))

    person = new_id()
    api.upload(cohort(3))

    assert run(send_erasure(api, person), fail)["status"] == "failed"
    assert (tables_with(api, person), files_with(api, person)) == (set(), set())


def test_without_room_to_rewrite_the_file_it_says_so_and_a_repeat_rewrites(api, run, monkeypatch):
    def no_room(database):
        raise StorageFullError("storage_full.write")

    rows = cohort(3)
    dataset, person = api.upload(rows), rows[0]["student_id"]
    with monkeypatch.context() as patch:
        patch.setattr(Database, "rewrite_file", no_room)
        job = run(send_erasure(api, person))

    assert (job["status"], rows_of(api, dataset)) == ("succeeded", rows[1:])
    assert "file_not_rewritten" in codes(job["result"])
    assert "file_not_rewritten" not in codes(run(send_erasure(api, person))["result"])
    assert files_with(api, person) == set()


def test_an_erasure_that_is_given_up_after_its_commit_still_rewrites_the_file(
    api, run, monkeypatch
):
    def die(database):
        raise SystemExit

    rows, database = cohort(3), api.deployment.database()
    api.upload(rows)
    sent = send_erasure(api, rows[0]["student_id"])
    job = sent.json()["id"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Database, "rewrite_file", die)
        run(sent)
    give_up = text("UPDATE workflow_status SET status = :status WHERE workflow_uuid = :job")
    database.execute(give_up.bindparams(status=TOO_MANY_TRIES, job=job))

    QueueMaintenance(database, Settings(), "worker", {})._fail_abandoned_jobs()

    assert ok(api.get(f"/v1/jobs/{job}"))["status"] == "running"
    assert dbos_client(database).list_workflows(workflow_ids=[job], status="ENQUEUED")
    report = run(sent)["result"]
    assert (report["rows"], "file_not_rewritten" in codes(report)) == (1, False)
    assert files_with(api, rows[0]["student_id"]) == set()


def test_an_error_that_quotes_a_dataset_deleted_meanwhile_loses_its_cells(api, run):
    remark = f"expelled {new_id()}"
    finals = [remark, *["pass", "fail"] * 10]
    rows = [{"x": x, "final": final} for x, final in enumerate(finals)]
    # Only the job can judge the classes of several datasets.
    dataset, more = api.upload(rows), api.upload(rows[1:])

    job = run(api.send_training([dataset, more]), lambda: api.delete(f"/v1/datasets/{dataset}"))

    assert (job["error"]["code"], tables_with(api, remark)) == ("class_too_small", set())


def test_an_upload_that_was_parsed_before_an_erasure_is_checked_against_it(api, run, monkeypatch):
    rows, database = cohort(3), api.deployment.database()
    table, load = database.fetch(load_table, api.upload(rows)), SuppressionList.load
    waiting = [send_erasure(api, rows[0]["student_id"])]

    def load_and_be_overtaken(db, settings):
        erased = load(db, settings)
        db.close()
        if waiting:
            run(waiting.pop())
        return erased

    monkeypatch.setattr(SuppressionList, "load", load_and_be_overtaken)
    request, settings = IdempotentRequest("key", None, "", b""), Settings(**api.deployment.settings)

    assert store_once(database, settings, request, lambda: ("copy", table)).row_count == 2
    other_machine = settings.model_copy(update={"secret_key": SecretStr("another key" * 4)})
    unchecked = store_once(database, other_machine, request, lambda: ("copy", table))
    assert [notice.code for notice in unchecked.notices] == ["erasures_not_checked"]
