from datetime import datetime, timedelta

from app.infra.database.changes import TRUST_SECONDS
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell
from app.services.events.service import record_event
from app.services.jobs.records import JobRecord
from app.services.jobs.service import fail
from tests.deployment import ok, sqlite_only, unique


def test_job_and_alias_events_reach_those_who_asked_for_them(api, students, hook):
    model, served = unique(), []

    def predict(call):
        served.append(api.predict(model)["version"])
        return 204

    api.train(students, model=model)
    usual = hook(api)
    moves = hook(api, predict, events=["alias.moved"], models=[model])
    other = hook(api, models=["other"])
    job = api.train(students, model=model)["job"]
    assert api.predict(model)["version"] == 1
    ok(api.put(f"/v1/models/{model}/aliases/production", json={"version": 2}))
    usual.ended(2)
    (delivery,) = moves.ended()

    moved = {"model": model, "alias": "production", "version": 2, "previous_version": 1}
    assert {message["type"]: message["data"] for message in usual.verified()} == {
        "job.succeeded": {"job": job, "kind": "training", "model": model, "version": 2},
        "alias.moved": moved,
    }
    assert [message["data"] for message in moves.verified()] == [moved]
    assert other.log() == []
    assert served == [2]
    happened = datetime.fromisoformat(delivery["payload"]["timestamp"])
    sent = datetime.fromisoformat(delivery["attempts"][0]["at"])
    assert sent - happened >= timedelta(seconds=TRUST_SECONDS)


@sqlite_only
def test_a_failure_goes_out_without_the_cell_that_its_detail_quotes(api, hook):
    hook = hook(api)
    with api.deployment.database().write() as db:
        job = JobRecord(kind="training", queue="jobs", model="maths", key_id="key", arguments={})
        db.add(job)
        db.flush()
        fail(db, job, InvalidInputError("invalid_value.word", cell=Cell("Ada")))

    hook.ended()

    (message,) = hook.verified()
    assert message["type"] == "job.failed"
    expected = {"job": job.id, "kind": "training", "model": "maths", "error": "invalid_value"}
    assert message["data"] == expected


@sqlite_only
def test_events_while_a_webhook_is_off_are_never_sent(api, hook):
    hook = hook(api)

    for enabled, model in ((False, "missed"), (True, "sent")):
        hook.change(enabled=enabled)
        with api.deployment.database().write() as db:
            record_event(db, "alias.deleted", by=None, model=model)

    assert [entry["payload"]["data"] for entry in hook.ended()] == [{"model": "sent"}]
