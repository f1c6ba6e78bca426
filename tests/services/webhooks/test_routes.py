import base64
import hmac

import pytest
from sqlalchemy import text
from standardwebhooks import WebhookVerificationError

from tests.deployment import ok, problem, sqlite_only

pytestmark = sqlite_only


def test_a_ping_is_signed_as_the_specification_says(api, hook):
    hook = hook(api)

    queued = hook.ping()

    assert hook.ended()[0]["status"] == "delivered"
    assert hook.verified() == [queued["payload"]]
    assert queued["payload"]["type"] == "ping"
    headers, body = hook.calls[0].headers, hook.calls[0].body
    signed = f"{queued['message_id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(hook.secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert headers["content-type"] == "application/json"


def test_a_secret_is_shown_once_stored_encrypted_and_can_be_replaced(api, hook):
    hook = hook(api)
    with api.deployment.database().read() as db:
        stored = str(db.execute(text("SELECT * FROM webhooks")).all())
    shown = [api.get(path).text for path in ("/v1/webhooks", hook.path, "/v1/audit")]
    assert all(hook.id in place and hook.secret[6:] not in place for place in [stored, *shown])

    replaced = ok(api.post(f"{hook.path}/secret"))["secret"]
    hook.ping()
    hook.ended()

    with pytest.raises(WebhookVerificationError):
        hook.verified()
    hook.secret = replaced
    assert len(hook.verified()) == 1


def test_a_change_touches_only_its_fields(api, hook):
    hook = hook(api, name="portal", models=["maths"])
    before = ok(api.get(hook.path))

    after = hook.change(events=["job.queued"], models=None, url=None)

    assert after == ok(api.get(hook.path)) == before | {"events": ["job.queued"], "models": None}


def test_bad_requests_are_refused(api, hook):
    hook = hook(api)
    # The server lists 127.0.0.1 alone.
    unlisted = {"url": f"http://127.0.0.2:{hook.receiver.port}/"}

    for send, path in ((api.post, "/v1/webhooks"), (api.patch, hook.path)):
        problem(send(path, json=unlisted), 422, "address_not_allowed")
        problem(send(path, json={"url": "127.0.0.1/hook"}), 422, "invalid_url")
        for events in ([], ["key.created"]):
            problem(send(path, json={"url": hook.receiver.url, "events": events}), 422)
    problem(api.post(f"{hook.path}/deliveries/none/redeliver"), 404, "delivery_not_found")
    problem(api.get("/v1/webhooks/none/deliveries"), 404, "webhook_not_found")


def test_the_audit_trail_names_a_webhook_by_its_host_alone(api, hook):
    hook = hook(api)
    hook.change(url=f"{hook.receiver.url}?token=hush")
    hook.ping()
    hook.ended()
    ok(api.delete(hook.path), 204)

    trail = ok(api.get("/v1/audit", params={"type": "webhook", "limit": 4}))["items"]

    kinds = [entry["type"].removeprefix("webhook.") for entry in trail]
    assert kinds == ["deleted", "pinged", "changed", "created"]
    assert trail[0]["data"] == {"webhook": hook.id, "host": "127.0.0.1"}
    assert hook.calls[0].path == "/hook?token=hush"
    assert "hush" not in str(trail) + api.process.log.read_text()
