import pytest

from tests.deployment import STUDENT, eventually, ok, problem, sqlite_only, unique
from tests.receiver import Receiver
from tests.services.erasure.people import codes, cohort, erase, result_of, rows_of, send_batch
from tests.services.webhooks.hooks import Hook


@pytest.fixture
def api(admin):
    return admin


def test_one_name_is_a_model_of_its_own_in_each_workspace(api):
    north, south, name = api.in_workspace(), api.in_workspace(), unique()
    north.train(north.upload(), model=name)
    south.train(south.upload(), model=name, pass_mark=60)
    portals = [school.with_role("predict") for school in (north, south)]

    for _ in range(2):
        number, label = (portal.predict(name)["predictions"][0]["value"] for portal in portals)
        assert (type(number), label) == (float, "pass")
    problem(api.send_rows(name), 404, "model_not_found")
    assert f'model="{north.workspace}/{name}"' in api.with_role("monitor").get("/metrics").text

    ok(south.delete(f"/v1/models/{name}"), 204)
    problem(portals[1].send_rows(name), 404, "model_not_found")
    assert north.train(north.upload(), model=name)["version"] == 2
    assert portals[0].predict(name)["version"] == 1


@sqlite_only
def test_only_an_admin_chooses_a_workspace(api):
    north = api.in_workspace()
    trainer = api.with_role("train", workspace=north.workspace)
    dataset = trainer.upload([STUDENT])

    problem(trainer.in_workspace("default").get("/v1/datasets"), 403, "workspace_not_allowed")
    problem(api.in_workspace("a b").get("/v1/datasets"), 422, "invalid_request")
    for reader in (north, trainer.in_workspace(north.workspace)):
        assert rows_of(reader, dataset) == [STUDENT]
    counts = {"name": north.workspace, "keys": 1, "datasets": 1, "models": 0}
    assert counts in ok(api.get("/v1/workspaces"))["items"]
    assert ok(north.get("/v1/keys"))["total"] == 1 < ok(api.get("/v1/keys"))["total"]
    trail = [entry["type"] for entry in ok(north.get("/v1/audit"))["items"]]
    assert trail == ["dataset.read", "dataset.read", "dataset.created", "key.created"]


@sqlite_only
def test_a_teacher_scores_a_class_and_keeps_it_under_a_replacement_key(api):
    school, rows = api.in_workspace(), cohort(12, seed=1)
    model = school.train(school.upload(cohort()))["model"]
    teacher = school.with_role("score")
    key = ok(teacher.get("/v1/keys/current"))
    dataset = teacher.upload(rows)
    batch = teacher.finish(send_batch(teacher, model, dataset))

    replacement = school.with_role("score", owner=key["owner"])
    ok(api.delete(f"/v1/keys/{key['id']}"), 204)

    assert key["owner"] == key["id"] == batch["owner"]
    assert [item["row"] for item in result_of(replacement, batch)] == rows
    assert result_of(school.with_role("train"), batch) == result_of(replacement, batch)
    assert [each["id"] for each in ok(replacement.get("/v1/datasets"))["items"]] == [dataset]
    problem(replacement.delete(f"/v1/models/{model}"), 403, "role_too_low")
    ok(replacement.delete(f"/v1/datasets/{dataset}"), 204)


@sqlite_only
def test_an_erasure_and_a_webhook_keep_to_their_workspace(api):
    north, south, rows = api.in_workspace(), api.in_workspace(), cohort(3)
    theirs, namesakes = north.upload(rows), south.upload(rows)
    with Receiver() as receiver:
        hook = Hook(south, receiver)
        report = erase(north, rows[0]["student_id"])
        job = south.finish(south.send_training(south.upload(cohort())))
        eventually(lambda: any(call.json["data"].get("job") == job["id"] for call in hook.calls))
        ok(south.delete(hook.path), 204)

    assert {call.json["data"].get("model") for call in hook.calls} == {job["model"]}
    assert (rows_of(north, theirs), rows_of(south, namesakes)) == (rows[1:], rows)
    assert "other_workspaces" in codes(report)
    assert rows_of(south, south.upload(rows)) == rows
