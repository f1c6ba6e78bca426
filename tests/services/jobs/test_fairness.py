from tests.deployment import SLOW, eventually, ok, problem, unique
from tests.services.erasure.people import cohort, erase, send_batch


def test_one_owners_trainings_hold_up_nobody_and_go_with_their_key(admin):
    school, name, rows = admin.in_workspace(), unique(), cohort()
    model = school.train(school.upload(rows))["model"]
    greedy = school.with_role("train", models=[name, model])
    own = greedy.upload()

    def statuses():
        jobs = ok(school.get("/v1/jobs", params={"model": name}))["items"]
        return sorted(job["status"] for job in jobs)

    for _ in range(5):
        ok(greedy.send_training(own, model=name, **SLOW), 202)
    try:
        eventually(lambda: statuses().count("running") == 2)

        assert greedy.finish(send_batch(greedy, model, own))["status"] == "succeeded"
        assert school.train(school.upload(cohort(seed=1)))["version"] == 1
        assert erase(school, rows[0]["student_id"])["rows"] == 1
        assert statuses() == ["queued"] * 3 + ["running"] * 2

        ok(school.delete(f"/v1/keys/{ok(greedy.get('/v1/keys/current'))['id']}"), 204)
        assert statuses() == ["cancelled"] * 3 + ["running"] * 2
    finally:
        # It has no version yet.
        ok(school.delete(f"/v1/models/{name}"), 204)
    assert statuses() == ["cancelled"] * 5
    problem(school.delete(f"/v1/models/{name}"), 404, "model_not_found")
