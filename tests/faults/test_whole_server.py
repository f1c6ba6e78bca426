import os
import signal

from tests.deployment import eventually, ok, sqlite_only
from tests.faults.havoc import (
    BRIEF,
    assert_ended_once,
    catch_child,
    descendants,
    is_alive,
    query,
    send,
    wait_for_log,
)


@sqlite_only
def test_a_killed_server_leaves_no_process_and_the_next_one_ends_its_job(deployment):
    deployment.settings["worker_timeout_seconds"] = 1.5
    deployment.process_group = 0
    api = deployment.serve("--processes", 2)
    dataset = api.upload()
    job = ok(api.send_training(dataset, **BRIEF), 202)
    child = catch_child(api.process)
    family = descendants(api.process.pid)

    api.process.kill()
    send(signal.SIGCONT, child)
    eventually(lambda: not any(map(is_alive, family)))

    port = api.base_url.port
    api = deployment.connect(deployment.start("serve", "--port", port), port)
    assert api.finish(job)["result"]["version"] == 1

    drained = ok(api.send_training(dataset, **BRIEF), 202)
    child = catch_child(api.process)
    os.killpg(api.process.pid, signal.SIGINT)
    wait_for_log(api.process, "Waiting for 1 job(s)")
    send(signal.SIGCONT, child)
    assert api.process.wait(60) == 0
    assert query(deployment, "SELECT status FROM jobs") == [("succeeded",)] * 2
    assert_ended_once(deployment, [job, drained])
