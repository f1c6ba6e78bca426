"""A server with one of everything and no worker, and a call that works for each operation.

Only a worker calls out, so whatever address a test stores there is never looked up or called.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.deployment import STUDENT, STUDENTS, ok
from tests.receiver import Receiver
from tests.services.gradebooks.school import three_cohorts
from tests.services.gradebooks.steps import score, send_bundle, to_predict

VALUES = [412, 431, 446, 470, 481, 502]
MODELS = ("maths", "passing", "enrolment", "english")


@dataclass
class Call:
    method: str
    template: str
    path: dict
    json: dict | None = None
    form: dict = field(default_factory=dict)
    file: bytes | None = None

    @property
    def url(self):
        return self.template.format(**self.path)

    def send(self, api, **changes):
        files = {"file": ("table", self.file)} if self.file else None
        parts = {"json": self.json, "data": self.form or None, "files": files} | changes
        return api.request(self.method, self.url, **parts)


@contextmanager
def seeded(deployment):
    """An admin's client, and a working `Call` by operation id. Deletions come last."""
    api = deployment.serve("--no-worker", outbound_hosts="127.0.0.1", max_queued_jobs=100_000)
    worker = deployment.start("worker")
    ids = run_jobs(api)
    worker.terminate()
    worker.wait(60)
    with Receiver() as receiver:
        yield api, working_calls(api, ids, receiver.url)
        assert not receiver.calls


def run_jobs(api):
    students, bundle = api.upload(), three_cohorts().bundle()
    gradebook = ok(send_bundle(api, bundle), 201)["id"]
    years = api.upload([{"year": 2019 + i, "pupils": value} for i, value in enumerate(VALUES)])
    future = to_predict(api, gradebook)
    jobs = [
        api.send_training(students, model="maths", id_column="student_id", subgroups=["track"]),
        api.send_training(students, model="passing", pass_mark=60),
        api.send_training(years, model="enrolment", target="pupils", algorithm="gm11"),
        api.send_training(gradebook, model="english", target="Final exam", for_dataset=future),
        *(api.send_training(students, model="spare") for _ in range(2)),
    ]
    for job in map(api.finish, jobs):
        assert job["status"] == "succeeded", job
    for version in (1, 2):
        ok(api.put("/v1/models/spare/aliases/trial", json={"version": version}))
    batch = score(api, "english", future)
    api.upload([{"pupil": "left"}, {"pupil": "stayed"}])
    erasure = api.finish(api.post("/v1/erasures", json={"person": "left", "columns": ["pupil"]}))
    return {
        "erasure": erasure["id"],
        "students": students,
        "gradebook": gradebook,
        "batch": batch,
        "bundle": bundle,
    }


def working_calls(api, ids, url):
    students, batch = ids["students"], ids["batch"]
    sis = {"name": "SIS", "base_url": url, "token_url": url, "client_id": "a", "client_secret": "b"}
    key = {"name": "spare", "role": "predict"}
    person = {"person": "0007", "columns": ["student_id"]}
    series = {"series": [{"id": "a", "values": VALUES, "periods": list(range(2019, 2025))}]}
    tensors = [
        {"name": name, "shape": [1], "datatype": "BYTES", "data": [str(cell)]}
        for name, cell in STUDENT.items()
    ]
    bodies = {
        "create_dataset_from_rows": {"rows": [STUDENT, STUDENT]},
        "start_training": {"model": "new", "dataset": students, "target": "final"},
        "start_evaluation": {"dataset": students},
        "start_batch_prediction": {"dataset": students},
        "predict": {"rows": [STUDENT]},
        "forecast_from_version": {"horizon": 2},
        "read_series_from_text": {"text": "2023;412\n2024;431,5"},
        "set_alias": {"version": 1},
        "start_pull": {"target": "Final exam"},
        "start_write_back": {"batch": batch},
        "create_key": key,
        **dict.fromkeys(["forecast_series", "plot_series_forecast"], series | {"horizon": 2}),
        "infer": {"inputs": tensors},
        "infer_with_version": {"inputs": tensors},
        **dict.fromkeys(["create_connection", "replace_connection"], sis),
        **dict.fromkeys(["start_erasure", "export_person"], person),
        "create_webhook": {"url": url},
        "change_webhook": {"url": url},
    }
    uploads = {
        "upload_dataset": {"file": STUDENTS.read_bytes()},
        "create_dataset_from_oneroster": {"file": ids["bundle"], "form": {"target": "Final exam"}},
    }

    def new(kind, body):
        return ok(api.post(f"/v1/{kind}", json=body), 201)["id"]

    webhook = new("webhooks", {"url": url})
    delivery = ok(api.post(f"/v1/webhooks/{webhook}/ping"), 202)["id"]
    plot = ok(api.get("/v1/models/maths/versions/1/plots"))["items"][0]["name"]
    by_kind = {
        "datasets": {"id": students},
        "jobs": {"id": batch},
        "models": {"name": "maths", "version": "1", "alias": "trial", "plot": plot},
        "recipes": {"name": "yarn-output"},
        "connections": {"id": new("connections", sis)},
        "webhooks": {"id": webhook, "delivery": delivery},
        "erasures": {"id": ids["erasure"]},
        "keys": {"id": new("keys", key)},
    }
    by_operation = {
        "create_dataset_to_predict": {"id": ids["gradebook"]},
        "delete_dataset": {"id": api.upload([STUDENT, STUDENT])},
        "cancel_job": {"id": ok(api.send_training(students), 202)["id"]},
        "change_webhook": {"id": new("webhooks", {"url": url})},
        "forecast_from_version": {"name": "enrolment"},
        "delete_version": {"name": "spare", "version": "2"},
        **{name: {"name": "spare"} for name in ("roll_back_alias", "delete_alias", "delete_model")},
    }
    calls = {}
    for template, operations in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            name, kind = operation["operationId"], f"{template}/".split("/")[2]
            known = by_kind.get(kind, {}) | by_operation.get(name, {})
            path = {part: value for part, value in known.items() if f"{{{part}}}" in template}
            calls[name] = Call(method, template, path, bodies.get(name), **uploads.get(name, {}))
    deletions = [name for name in reversed(calls) if calls[name].method == "delete"]
    others = [name for name in calls if name not in deletions]
    return {name: calls[name] for name in others + deletions}
