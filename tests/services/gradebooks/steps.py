"""The calls that a school's integration makes."""

from tests.deployment import ok


def send_bundle(api, bundle, headers=None, **fields):
    return api.post(
        "/v1/datasets/from-oneroster",
        files={"file": ("gradebook.zip", bundle)},
        data={"target": "Final exam", **fields},
        headers=headers,
    )


def connect(api, sis, **fields):
    return ok(api.post("/v1/connections", json=sis.connection(**fields)), 201)["id"]


def pull(api, connection, **fields):
    body = {"target": "Final exam", **fields}
    return api.finish(api.post(f"/v1/connections/{connection}/pulls", json=body))


def rows_of(api, dataset):
    return ok(api.get(f"/v1/datasets/{dataset}/rows"))["items"]


def to_predict(api, dataset):
    return ok(api.post(f"/v1/datasets/{dataset}/to-predict"), 201)["id"]


def score(api, model, dataset):
    """The id of a finished batch prediction."""
    job = api.finish(api.post(f"/v1/models/{model}/batch-predictions", json={"dataset": dataset}))
    assert job["status"] == "succeeded", job
    return job["id"]


def write_back(api, connection, batch, **fields):
    body = {"batch": batch, **fields}
    return api.finish(api.post(f"/v1/connections/{connection}/write-backs", json=body))
