"""Changes that follow another so closely that the caches may not have seen the first."""

import pytest
import sqlalchemy as sa

from app.infra.settings import Settings
from app.server.worker.runner import JobRunner
from app.services.jobs.records import JobRecord
from tests.deployment import ok, sqlite_only
from tests.faults.havoc import query

pytestmark = sqlite_only


def announcements(api):
    """Each makes its writer wait until no process trusts an older cache."""
    return query(api.deployment, "SELECT count FROM change_counter")[0][0]


@pytest.mark.parametrize("deleted", ["alias", "model"])
def test_a_new_alias_waits_for_caches_if_it_could_have_meant_another_version(
    api, students, model, deleted
):
    if deleted == "alias":
        api.train(students, model=model)
        ok(api.delete(f"/v1/models/{model}/aliases/production"), 204)
    else:
        ok(api.delete(f"/v1/models/{model}"), 204)
    before = announcements(api)

    if deleted == "alias":
        ok(api.put(f"/v1/models/{model}/aliases/production", json={"version": 2}))
    else:
        api.train(students, model=model)

    assert announcements(api) == before + 1
    assert api.predict(model)["version"] == 2


def test_a_first_training_waits_for_no_cache(api, students):
    before = announcements(api)

    api.train(students)

    assert announcements(api) == before


def test_a_worker_waits_for_caches_before_it_acknowledges_anothers_work(api, students):
    job, database = api.finish(api.send_training(students)), api.deployment.database()
    database.execute(sa.update(JobRecord).filter_by(id=job["id"]).values(status="committed"))
    before = announcements(api)

    JobRunner(database, Settings(), kinds=()).run(job["id"])
    database.close()

    assert announcements(api) == before + 1
    assert api.finish(job)["status"] == "succeeded"
