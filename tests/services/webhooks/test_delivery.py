import itertools
import threading
from datetime import datetime, timedelta

import pytest
from sqlalchemy import insert

from app.infra.database.records import now
from app.services.events.service import record_event
from app.services.jobs.queue import dbos_client
from app.services.webhooks.fanout import DELIVERIES_PER_TURN
from app.services.webhooks.outbox import LOG_LENGTH
from app.services.webhooks.records import DeliveryRecord
from tests.deployment import CALLS_LOOPBACK, eventually, ok, problem, sqlite_only
from tests.services.webhooks.hooks import status_codes


def in_turn(*answers):
    answers = iter(answers)
    return lambda call: next(answers)


def pauses(delivery):
    times = [datetime.fromisoformat(attempt["at"]) for attempt in delivery["attempts"]]
    return [(later - earlier).total_seconds() for earlier, later in itertools.pairwise(times)]


def test_failures_are_retried_with_one_id_then_given_up_and_can_be_redelivered(api, hook):
    busy = [b"HTTP/1.0 429 Busy\r\nRetry-After: 2\r\n\r\n"]
    patient = hook(api, in_turn(busy, 200))
    broken = hook(api, in_turn(500, [b"Ada, 71\r\n\r\n"], 302, 204))
    patient.ping()
    first = broken.ping()

    (failed,) = broken.ended()
    ok(api.post(f"{broken.path}/deliveries/{first['id']}/redeliver"), 202)

    assert (failed["status"], failed["next_attempt_at"]) == ("failed", None)
    assert status_codes(failed) == [500, None, 302]
    assert pauses(failed)[1] >= 0.4
    assert "Ada" not in str(failed)
    assert [entry["status"] for entry in broken.ended(2)] == ["failed", "delivered"]
    assert broken.log(status="failed") == broken.log(limit=1, offset=1) == [failed]
    assert broken.verified() == [first["payload"]] * 4
    assert {call.headers["webhook-id"] for call in broken.calls} == {first["message_id"]}
    assert pauses(patient.ended()[0])[0] >= 2


@sqlite_only
def test_an_answer_of_410_turns_the_webhook_off(api, hook):
    hook = hook(api, lambda call: 410)
    hook.ping()

    assert status_codes(hook.ended()[0]) == [410]
    assert ok(api.get(hook.path))["enabled"] is False
    problem(api.post(f"{hook.path}/ping"), 409, "webhook_disabled")


@sqlite_only
def test_a_receiver_that_hangs_or_never_stops_answering_holds_up_nothing(api, students, hook):
    hanging = hook(api, lambda call: hanging.receiver.closing.wait() and 204)
    endless_body = itertools.chain([b"HTTP/1.0 200 OK\r\n\r\n"], itertools.repeat(b"a" * 1000))
    endless = hook(api, lambda call: endless_body, events=["job.succeeded"])
    for _ in range(20):
        hanging.ping()
    eventually(lambda: hanging.calls)

    api.train(students)

    assert status_codes(endless.ended()[0]) == [200]
    assert len(hanging.calls) == 1


def test_the_log_keeps_the_newest_deliveries_and_all_that_are_pending(api, hook):
    hook = hook(api)
    message = {"type": "ping", "timestamp": now().isoformat(), "data": {}}
    old = [
        {
            "webhook_id": hook.id,
            "message_id": str(age),
            "payload": message,
            "status": "pending" if age == LOG_LENGTH + 5 else "failed",
            "created_at": now() - timedelta(hours=age),
        }
        for age in range(1, LOG_LENGTH + 10)
    ]
    with api.deployment.database().write() as db:
        db.execute(insert(DeliveryRecord), old)

    hook.ping()
    eventually(lambda: hook.log(status="delivered"))

    oldest = [int(entry["message_id"]) for entry in hook.log(offset=LOG_LENGTH - 1)]
    assert oldest == [LOG_LENGTH - 1, LOG_LENGTH + 5]


@pytest.mark.parametrize("backend", ["postgres"])
def test_two_workers_send_each_event_once_in_order_and_one_survives_the_other(deployment, hook):
    # The first call must still hang when its worker is killed, however busy the machine is.
    deployment.settings |= CALLS_LOOPBACK | {"worker_timeout_seconds": 2, "webhook_seconds": 120}
    first = deployment.start("worker")
    api = deployment.serve("--no-worker")
    killed = threading.Event()
    interrupted = hook(api, lambda call: killed.wait() and 204, models=["none"])
    message_id = interrupted.ping()["message_id"]
    eventually(lambda: interrupted.calls)
    second = deployment.start("worker")
    eventually(lambda: "Waiting for jobs" in second.log.read_text())

    hooks, count = [hook(api) for _ in range(4)], DELIVERIES_PER_TURN // 4 + 2
    with deployment.database().write() as db:
        for version in range(count):
            record_event(db, "alias.moved", by=None, model="maths", version=version)
    for each in hooks:
        each.ended(count)
        assert [message["data"]["version"] for message in each.verified()] == [*range(count)]

    first.kill()
    first.wait()
    killed.set()

    assert interrupted.ended()[0]["status"] == "delivered"
    assert [call.headers["webhook-id"] for call in interrupted.calls] == [message_id] * 2


@sqlite_only
def test_a_retry_outlives_its_worker_and_a_stopping_worker_ends_its_call(deployment, hook):
    deployment.settings |= {"webhook_retry_seconds": "2,2,2", "worker_timeout_seconds": 2}
    # This worker may not call 127.0.0.1, whatever the server that took the URL allows.
    strict = deployment.start("worker")
    stopping = threading.Event()
    api = deployment.serve("--no-worker", outbound_hosts="127.0.0.1")
    hook = hook(api, lambda call: stopping.wait() and 204)
    workflows = dbos_client(deployment.database())
    first_attempt = [f"{hook.ping()['id']}-0"]
    eventually(lambda: workflows.list_workflows(workflow_ids=first_attempt, status="SUCCESS"))

    strict.kill()
    worker = deployment.start("worker", outbound_hosts="127.0.0.1")
    eventually(lambda: hook.calls)
    eventually(lambda: not workflows.list_workflows(workflow_ids=first_attempt))
    worker.terminate()
    threading.Timer(0.5, stopping.set).start()
    worker.wait()

    (delivery,) = hook.log()
    assert "SCORECAST_OUTBOUND_HOSTS" in delivery["attempts"][0]["error"]
    assert delivery["status"] == "delivered"
    assert len(hook.verified()) == 1
