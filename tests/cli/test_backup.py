import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deployment import SCORECAST, Deployment, eventually, ok, sqlite_only

pytestmark = sqlite_only


def back_up(deployment, *arguments, **settings):
    return subprocess.run(
        [SCORECAST, "backup", *arguments],
        env=deployment.environment(**settings),
        capture_output=True,
        text=True,
    )


def test_a_backup_made_during_writes_restores_keys_models_and_data(api, model, tmp_path):
    file = tmp_path / "it's a backup.db"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(back_up, api.deployment, file)
        while not running.done():
            ok(api.post("/v1/keys", json={"name": "during the backup", "role": "predict"}), 201)
    assert running.result().returncode == 0, running.result().stderr
    assert file.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [file]

    (tmp_path / "data").mkdir()
    shutil.copy(file, tmp_path / "data" / "scorecast.db")
    shutil.copy(api.deployment.folder / "data" / "admin.key", tmp_path / "data")
    elsewhere = Deployment(tmp_path)
    try:
        restored = elsewhere.serve()
        assert restored.predict(model) == api.predict(model)
        dataset = ok(restored.get(f"/v1/models/{model}/versions/1"))["dataset"]
        assert restored.train(dataset, model=model)["version"] == 2
    finally:
        elsewhere.close()


def test_a_file_is_replaced_only_by_force_and_never_the_database_itself(api, tmp_path):
    (file := tmp_path / "last.db").write_text("kept")
    live = api.deployment.folder / "data" / "scorecast.db"

    assert "--force" in back_up(api.deployment, file).stderr
    assert file.read_text() == "kept"
    assert "the database itself" in back_up(api.deployment, live, "--force").stderr
    assert back_up(api.deployment, file, "--force").returncode == 0
    assert file.read_bytes().startswith(b"SQLite format 3")


@pytest.mark.parametrize(
    ("url", "advice"), [(None, "SCORECAST_DATA_DIR"), ("postgresql://127.0.0.1:1/x", "pg_dump")]
)
def test_without_a_sqlite_database_it_says_what_to_do(deployment, url, advice):
    refused = back_up(deployment, deployment.folder / "copy.db", database_url=url)

    assert (refused.returncode, advice in refused.stderr) == (1, True)
    assert not list(deployment.folder.rglob("*.db"))


def test_a_killed_write_leaves_nothing_and_a_power_cuts_leavings_go_next_time(backend, tmp_path):
    (left := tmp_path / ".scorecast-unfinished-old").mkdir()
    for name in ("partial", "lock"):
        (left / name).touch()
    script = """
import os, pathlib, signal, sys
from app.infra.files import private_file_even_if_killed

with private_file_even_if_killed(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("rows")
    os.killpg(0, signal.SIGKILL)
"""
    command = [sys.executable, "-c", script, tmp_path / "copy.db"]

    assert subprocess.run(command, process_group=0).returncode == -signal.SIGKILL
    eventually(lambda: not list(tmp_path.iterdir()))
