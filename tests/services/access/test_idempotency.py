from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import update

from app.infra.database.records import now
from app.services.access.records import IdempotencyRecord
from tests.deployment import STUDENTS, ok, problem, sqlite_only, unique
from tests.services.erasure.people import tables_with


def once():
    return {"Idempotency-Key": unique("try")}


def test_concurrent_repeats_of_an_upload_make_one_dataset(api):
    headers, before = once(), ok(api.get("/v1/datasets"))["total"]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.send_file(STUDENTS, headers=headers), range(4)))

    assert len({ok(answer, 201)["id"] for answer in answers}) == 1
    assert ok(api.get("/v1/datasets"))["total"] == before + 1
    problem(api.send_file(b"a,b\n1,2\n", headers=headers), 422, "idempotency_key_reused")
    problem(api.send_file(STUDENTS, headers=headers, name="b"), 422, "idempotency_key_reused")


def test_concurrent_repeats_of_a_training_make_one_version(api, students):
    headers, model = once(), unique()

    with ThreadPoolExecutor(6) as pool:
        answers = list(
            pool.map(lambda _: api.send_training(students, headers, model=model), range(6))
        )

    assert len({api.finish(answer)["id"] for answer in answers}) == 1
    assert ok(api.get(f"/v1/models/{model}"))["version_count"] == 1
    problem(api.send_training(students, headers, model=model, seed=1), 422)


def test_a_token_belongs_to_one_key_for_one_day(api):
    headers = once()

    def send(client):
        body = {"rows": [{"a": 1}, {"a": 2}]}
        return ok(client.post("/v1/datasets/from-rows", json=body, headers=headers), 201)["id"]

    first = send(api)
    assert send(api) == first != send(api.with_role("train"))

    yesterday = now() - timedelta(hours=24, seconds=1)
    api.deployment.database().execute(update(IdempotencyRecord).values(created_at=yesterday))
    second = send(api)
    assert first != second == send(api)


@sqlite_only
def test_a_repeat_makes_no_second_key_webhook_or_connection(admin):
    api, url = admin.in_workspace(), "http://127.0.0.1:9/never-called"
    sis = {"name": "SIS", "base_url": url, "token_url": url, "client_id": "a", "client_secret": "b"}
    bodies = {"keys": {"name": "a", "role": "score"}, "webhooks": {"url": url}, "connections": sis}
    made = {}
    for kind, body in bodies.items():
        headers = {"Idempotency-Key": unique()}
        first, again = (ok(api.post(f"/v1/{kind}", json=body, headers=headers), 201) for _ in "12")
        assert (again, ok(api.get(f"/v1/{kind}"))["total"]) == (first, 1)
        elsewhere = admin.in_workspace().post(f"/v1/{kind}", json=body, headers=headers)
        problem(elsewhere, 422, "idempotency_key_reused")
        made[kind] = again

    ok(api.with_key(made["keys"]["key"]).get("/v1/datasets"))
    assert tables_with(api, made["keys"]["key"].removeprefix("sc_")) == set()
    ok(api.delete(f"/v1/webhooks/{made['webhooks']['id']}"), 204)


@sqlite_only
def test_a_repeated_rollback_goes_back_one_step(api, students, model):
    for _ in range(2):
        api.train(students, model=model, promote=True)
    path, headers = f"/v1/models/{model}/aliases/production/rollback", {"Idempotency-Key": unique()}

    assert [ok(api.post(path, headers=headers))["version"] for _ in range(2)] == [2, 2]
