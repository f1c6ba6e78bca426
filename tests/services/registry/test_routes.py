import hashlib
import io
import json

import numpy as np
from sqlalchemy import select, update

from app.services.registry.records import VersionBlobRecord, VersionRecord
from tests.deployment import ok, problem


def put_alias(api, model, version, alias="production"):
    return api.put(f"/v1/models/{model}/aliases/{alias}", json={"version": version})


def test_promotion_and_rollback_take_effect_at_once(api, students, model):
    for _ in range(2):
        api.train(students, model=model)
    rollback = f"/v1/models/{model}/aliases/production/rollback"
    assert api.predict(model)["version"] == 1

    for version in (2, 3):
        assert ok(put_alias(api, model, version))["previous_version"] == version - 1
        assert api.predict(model)["version"] == version
    ok(api.delete(f"/v1/models/{model}/versions/2"), 204)

    assert ok(api.post(rollback))["version"] == api.predict(model)["version"] == 1
    problem(api.post(rollback), 409, "nothing_to_roll_back")
    assert api.predict(model, version=3)["version"] == 3


def test_aliases_are_names_for_versions_that_exist(api, model):
    ok(put_alias(api, model, 1, "staging"))
    version = ok(api.get(f"/v1/models/{model}/versions/staging"))
    assert version["aliases"] == ["production", "staging"]
    assert api.predict(model, version="staging")["version"] == 1

    ok(api.delete(f"/v1/models/{model}/aliases/staging"), 204)

    problem(api.send_rows(model, version="staging"), 404, "version_not_found")
    problem(api.delete(f"/v1/models/{model}/aliases/staging"), 404, "alias_not_found")
    problem(put_alias(api, model, 9), 404, "version_not_found")
    problem(put_alias(api, model, 1, "2"), 422)
    problem(api.get(f"/v1/models/{model}/versions/{10**30}"), 404, "version_not_found")


def test_numbers_are_never_used_again(api, students, model):
    api.train(students, model=model)
    api.predict(model, version=2)
    problem(api.delete(f"/v1/models/{model}/versions/1"), 409, "version_in_use")
    ok(api.delete(f"/v1/models/{model}/versions/2"), 204)
    problem(api.send_rows(model, version=2), 404, "version_not_found")
    assert api.train(students, model=model)["version"] == 3

    listed = ok(api.get(f"/v1/models/{model}/versions"))
    assert ([item["version"] for item in listed["items"]], listed["total"]) == ([3, 1], 2)
    summary = ok(api.get(f"/v1/models/{model}"))
    assert (summary["latest_version"], summary["version_count"]) == (3, 2)
    assert summary in ok(api.get("/v1/models?limit=1000"))["items"]

    ok(api.delete(f"/v1/models/{model}"), 204)
    problem(api.send_rows(model), 404, "model_not_found")
    reborn = api.train(students, model=model)
    assert (reborn["version"], reborn["aliases"]) == (4, ["production"])


def test_the_artifact_is_plain_arrays_with_its_checksum(api, students):
    version = api.train(students, model="期末成绩")

    response = api.get("/v1/models/期末成绩/versions/production/artifact")

    assert hashlib.sha256(response.content).hexdigest() == version["artifact_sha256"]
    with np.load(io.BytesIO(response.content), allow_pickle=False) as archive:
        assert json.loads(archive["manifest.json"])["format"] == 2
        arrays = [archive[name] for name in archive.files if name != "manifest.json"]
    assert arrays and all(array.dtype.kind in "fiub" for array in arrays)


def test_a_damaged_artifact_is_never_served(api, model):
    owner = select(VersionRecord.id).where(VersionRecord.model == model).scalar_subquery()
    api.deployment.database().execute(
        update(VersionBlobRecord).where(VersionBlobRecord.owner == owner).values(data=b"rot")
    )

    problem(api.send_rows(model), 503, "artifact_damaged")
    problem(api.get(f"/v1/models/{model}/versions/1/artifact"), 503, "artifact_damaged")


def test_a_model_shows_the_task_that_production_serves(api, students, model):
    def shown():
        summary = ok(api.get(f"/v1/models/{model}"))
        assert summary in ok(api.get("/v1/models?limit=1000"))["items"]
        return summary["task"], summary["target"]

    api.train(students, model=model, target="tutoring")
    assert shown() == ("regression", "final")

    ok(api.delete(f"/v1/models/{model}/aliases/production"), 204)
    assert shown() == ("classification", "tutoring")
