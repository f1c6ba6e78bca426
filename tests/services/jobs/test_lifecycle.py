from tests.deployment import SLOW, eventually, ok, problem, sqlite_only, unique


def test_a_running_job_shows_progress_and_can_be_cancelled(api, students):
    job = ok(api.send_training(students, **SLOW), 202)
    path = f"/v1/jobs/{job['id']}"
    assert (job["kind"], job["status"], job["result"]) == ("training", "queued", None)

    eventually(lambda: 0 < ok(api.get(path))["progress"] < 1)
    assert ok(api.get(path, params={"wait": 0.05}))["status"] == "running"
    running = ok(api.get("/v1/jobs", params={"status": "running", "model": job["model"]}))
    assert [item["id"] for item in running["items"]] == [job["id"]]

    assert ok(api.post(f"{path}/cancel"))["status"] == "cancelled"
    assert ok(api.post(f"{path}/cancel"))["status"] == "cancelled"
    assert api.finish(job)["result"] is None
    problem(api.get(f"/v1/models/{job['model']}"), 404)


def test_a_finished_job_cant_be_cancelled(api, students):
    job = api.finish(api.send_training(students))

    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    problem(api.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_finished")
    problem(api.get("/v1/jobs/absent"), 404, "job_not_found")


def test_deleting_a_model_cancels_its_trainings(api, students, model):
    job = ok(api.send_training(students, model=model, **SLOW), 202)

    ok(api.delete(f"/v1/models/{model}"), 204)

    assert api.finish(job)["status"] == "cancelled"


def test_jobs_wait_for_a_separate_worker(deployment):
    api = deployment.serve("--no-worker", max_queued_jobs=3)
    kept, deleted, name = api.upload(), api.upload(), unique()
    wanted, cancelled, orphaned = (
        ok(api.send_training(dataset, model=name), 202) for dataset in (kept, kept, deleted)
    )
    full = api.send_training(kept)
    problem(full, 429, "queue_full")
    assert int(full.headers["retry-after"]) > 0
    ok(api.with_role("train").send_training(kept), 202)
    ok(api.post("/v1/erasures", json={"person": "nobody", "columns": ["student_id"]}), 202)
    ok(api.post(f"/v1/jobs/{cancelled['id']}/cancel"))
    ok(api.delete(f"/v1/datasets/{deleted}"), 204)

    deployment.start("worker")

    assert api.finish(wanted)["result"] == {"model": name, "version": 1}
    assert api.finish(orphaned)["error"]["code"] == "dataset_not_found"
    assert api.finish(cancelled)["status"] == "cancelled"
    assert ok(api.get(f"/v1/models/{name}"))["version_count"] == 1


@sqlite_only
def test_a_job_past_its_time_limit_fails_and_says_so(deployment):
    api = deployment.serve(job_seconds=0.3)

    error = api.finish(api.send_training(api.upload(), **SLOW))["error"]

    assert error["code"] == "time_limit"
    assert "SCORECAST_JOB_SECONDS" in error["detail"]
