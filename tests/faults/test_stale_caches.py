"""A name that is deleted and made again before the deletion has been acknowledged."""

import pytest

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
