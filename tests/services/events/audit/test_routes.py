from datetime import datetime, timedelta, timezone

from tests.deployment import ok, problem, sqlite_only, unique


def trail(api, **params):
    """Oldest first."""
    return ok(api.get("/v1/audit", params=params))["items"][::-1]


def types(entries):
    return [entry["type"] for entry in entries]


def test_the_trail_says_who_did_what_and_can_be_narrowed(api):
    made = ok(api.post("/v1/keys", json={"name": "Registry office", "role": "admin"}), 201)
    clerk, model, pupil = api.with_key(made["key"]), unique(), unique("pupil")
    rows = [{"id": f"{pupil}-{n}", "midterm": n % 17, "final": n % 17 + n % 3} for n in range(40)]
    dataset = clerk.upload(rows)
    ok(clerk.get(f"/v1/datasets/{dataset}/rows"))
    clerk.train(dataset, model=model)
    assert clerk.get(f"/v1/models/{model}/versions/1/artifact").is_success
    clerk.predict(model, rows[:1])
    ok(clerk.delete(f"/v1/models/{model}"), 204)
    ok(clerk.delete(f"/v1/datasets/{dataset}"), 204)
    ok(api.delete(f"/v1/keys/{made['id']}"), 204)

    entries = trail(api, key_id=made["id"])

    assert types(entries) == [
        *("dataset.created", "dataset.read"),
        *("job.queued", "version.created", "alias.moved", "job.succeeded"),
        *("artifact.downloaded", "model.deleted", "dataset.deleted"),
    ]
    assert {entry["key_name"] for entry in entries} == {"Registry office"}
    everything = str(trail(api))
    assert pupil not in everything and made["key"] not in everything

    def narrowed(**params):
        return trail(api, key_id=made["id"], **params)

    assert trail(api, model=model) == entries[2:8]
    assert trail(api, dataset=dataset) == [*entries[:2], entries[8]]
    assert types(narrowed(type="job")) == ["job.queued", "job.succeeded"]
    assert narrowed(type="dataset.read") == [entries[1]]
    assert narrowed(type="%") == narrowed(type="data") == []
    download = datetime.fromisoformat(entries[6]["at"])
    assert narrowed(since=download.astimezone(timezone(timedelta(hours=8)))) == entries[6:]
    assert narrowed(until=download.replace(tzinfo=None)) == entries[:6]
    assert narrowed(since="2020-01-31") == entries
    page = ok(api.get("/v1/audit", params={"key_id": made["id"], "limit": 2, "offset": 1}))
    assert page == {"items": [entries[7], entries[6]], "total": 9}


@sqlite_only
def test_a_time_that_cant_be_used_is_refused(api):
    for moment in ("yesterday", "0001-01-01T00:00:00+08:00", "9999-12-31T23:59:59-08:00"):
        assert "since" in problem(api.get("/v1/audit", params={"since": moment}), 422)
