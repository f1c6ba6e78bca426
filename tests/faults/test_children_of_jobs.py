"""What befalls one job's process, on the shared servers."""

import signal
from pathlib import Path

import pytest

from app.infra.child_process import ATTEMPTS
from tests.deployment import SLOW, eventually, ok, sqlite_only
from tests.faults.havoc import (
    BRIEF,
    assert_ended_once,
    capped_children,
    catch_child,
    fork_servers,
    is_alive,
    job_now,
    send,
)


@pytest.fixture(autouse=True)
def idle(api, students):
    eventually(lambda: not capped_children(api.process))


def test_a_job_whose_process_is_killed_from_outside_runs_again(api, students):
    job = ok(api.send_training(students, **BRIEF), 202)

    send(signal.SIGKILL, catch_child(api.process))

    assert api.finish(job)["result"]["version"] == 1
    assert_ended_once(api.deployment, [job])


def test_a_job_whose_process_is_always_killed_fails_and_says_so(api, students):
    job, killed = ok(api.send_training(students, **SLOW), 202), []

    for _ in range(ATTEMPTS):
        killed.append(catch_child(api.process, other_than=killed))
        send(signal.SIGKILL, killed[-1])

    error = api.finish(job)["error"]
    assert (error["code"], "killed 3 times" in error["detail"]) == ("process_died", True)


@sqlite_only
def test_a_machine_short_of_memory_would_kill_a_job_before_the_server(api, students):
    job = ok(api.send_training(students, **SLOW), 202)
    child = catch_child(api.process)
    send(signal.SIGCONT, child)

    def score(pid):
        return int(Path(f"/proc/{pid}/oom_score").read_text())

    try:
        eventually(lambda: score(child) > score(api.process.pid) + 100, seconds=20)
    finally:
        ok(api.post(f"/v1/jobs/{job['id']}/cancel"))


def test_a_job_that_crashes_fails_alone(api, students):
    neighbour = ok(api.send_training(students, **BRIEF), 202)
    its_child = catch_child(api.process)
    job = ok(api.send_training(students, **SLOW), 202)
    child = catch_child(api.process, other_than=[its_child])

    send(signal.SIGABRT, child)
    send(signal.SIGCONT, child, its_child)

    assert "crashed" in api.finish(job)["error"]["detail"]
    assert api.finish(neighbour)["status"] == "succeeded"
    assert_ended_once(api.deployment, [job, neighbour])


def test_a_dataset_deleted_under_a_running_job_fails_it_and_leaves_no_version(api, students):
    job = ok(api.send_training(students, **BRIEF), 202)
    child = catch_child(api.process)

    ok(api.delete(f"/v1/datasets/{students}"), 204)
    send(signal.SIGCONT, child)

    assert api.finish(job)["error"]["code"] == "dataset_not_found"
    assert_ended_once(api.deployment, [job])


def test_a_model_deleted_under_a_running_job_stays_deleted(api, students, model):
    eventually(lambda: not capped_children(api.process))
    job = ok(api.send_training(students, model=model, **BRIEF), 202)
    child = catch_child(api.process)

    ok(api.delete(f"/v1/models/{model}"), 204)

    eventually(lambda: not is_alive(child))
    assert job_now(api, job)["status"] == "cancelled"
    assert api.train(students, model=model)["version"] == 2


@sqlite_only
def test_jobs_outlive_the_fork_server_and_can_still_be_cancelled(api, students):
    kept = ok(api.send_training(students, **BRIEF), 202)
    its_child = catch_child(api.process)
    job = ok(api.send_training(students, **SLOW), 202)
    child = catch_child(api.process, other_than=[its_child])

    send(signal.SIGKILL, *fork_servers(api.process))
    send(signal.SIGCONT, child, its_child)
    assert api.finish(kept)["status"] == "succeeded"
    assert api.train(students)["version"] == 1
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))

    eventually(lambda: not is_alive(child), seconds=10)
