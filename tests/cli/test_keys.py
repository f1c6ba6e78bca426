import subprocess

from tests.deployment import SCORECAST, Deployment, ok, problem, sqlite_only


def keys(deployment, *arguments):
    return subprocess.run(
        [SCORECAST, "keys", *arguments],
        env=deployment.environment(),
        cwd=deployment.folder,
        capture_output=True,
        text=True,
    )


def test_a_lost_admin_key_is_replaced_while_the_server_runs(api):
    recovered = api.with_key(keys(api.deployment, "create").stdout.strip())

    key = ok(recovered.get("/v1/keys/current"))
    (entry,) = ok(recovered.get("/v1/audit", params={"type": "key.created", "limit": 1}))["items"]
    assert (entry["data"], entry["key_id"]) == ({"key": key["id"], "role": "admin"}, None)


@sqlite_only
def test_a_key_is_revoked_and_listed(api):
    holder = api.with_role("train")
    key_id = ok(holder.get("/v1/keys/current"))["id"]

    assert keys(api.deployment, "revoke", key_id).returncode == 0

    problem(holder.get("/v1/models"), 401, "invalid_key")
    assert f"{key_id}  train    revoked  train\n" in keys(api.deployment, "list").stdout


def test_in_the_wrong_folder_it_fails_and_makes_nothing(tmp_path):
    result = keys(Deployment(tmp_path), "create")

    assert (result.returncode, result.stdout) == (1, "")
    assert "SCORECAST_DATA_DIR" in result.stderr
    assert list(tmp_path.iterdir()) == []
