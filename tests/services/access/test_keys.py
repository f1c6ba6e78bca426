from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from tests.deployment import eventually, ok, problem, unique


def test_calls_need_a_known_key(api):
    missing = api.with_key(None).get("/v1/models")

    problem(missing, 401, "missing_key")
    assert missing.headers["www-authenticate"] == "Bearer"
    problem(api.with_key("sc_guess").get("/v1/models"), 401, "invalid_key")
    for path in ("/healthz", "/readyz", "/docs", "/openapi.json"):
        assert api.with_key(None).get(path).status_code == 200


def test_roles_nest(api, students, model):
    predictor, trainer = api.with_role("predict"), api.with_role("train")

    assert predictor.predict(model) == trainer.predict(model)
    problem(predictor.get(f"/v1/datasets/{students}/rows"), 403, "role_too_low")
    problem(predictor.send_training(students), 403, "role_too_low")
    trainer.train(students)
    problem(trainer.get("/v1/keys"), 403, "role_too_low")
    problem(trainer.get(f"/v1/models/{model}/versions/1/artifact"), 403, "role_too_low")


def test_a_key_is_shown_once_stored_hashed_and_dead_once_revoked(api):
    holder = api.with_role("predict")
    key = ok(holder.get("/v1/keys/current"))
    with api.deployment.database().read() as db:
        assert holder.key not in str(db.execute(text("SELECT * FROM keys")).all())
    assert holder.key not in api.get("/v1/keys").text

    ok(api.delete(f"/v1/keys/{key['id']}"), 204)

    problem(holder.get("/v1/models"), 401, "invalid_key")


def test_a_key_expires_while_it_is_cached(api):
    soon = datetime.now(UTC) + timedelta(seconds=2)
    holder = api.with_role("predict", expires_at=soon.isoformat())

    eventually(lambda: holder.get("/v1/models").is_error)

    assert datetime.now(UTC) >= soon
    problem(holder.get("/v1/models"), 401, "key_expired")


def test_a_key_limited_to_models_sees_nothing_of_the_others(api, students, model):
    own = unique()
    limited = api.with_role("train", models=[own])
    dataset = limited.upload()
    job = limited.train(dataset, model=own)["job"]
    other_job = ok(api.get(f"/v1/models/{model}/versions/1"))["job"]

    def listed(path, field):
        return [item[field] for item in ok(limited.get(path))["items"]]

    assert listed("/v1/models", "name") == [own]
    assert listed("/v1/datasets", "id") == [dataset]
    assert listed("/v1/jobs", "id") == [job]
    problem(limited.send_rows(model), 403, "model_not_allowed")
    problem(limited.send_training(dataset, model=model), 403, "model_not_allowed")
    problem(limited.get(f"/v1/jobs/{other_job}"), 404)
    problem(limited.delete(f"/v1/datasets/{students}"), 404)
    problem(api.post("/v1/keys", json={"name": "a", "role": "admin", "models": [own]}), 422)


def test_the_last_admin_key_cant_be_revoked(deployment):
    api = deployment.serve("--no-worker")
    own = f"/v1/keys/{ok(api.get('/v1/keys/current'))['id']}"

    problem(api.delete(own), 409, "last_admin_key")
    ok(api.with_role("admin").delete(own), 204)
