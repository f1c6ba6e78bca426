import socket
import subprocess
import sys

import pytest
import typer

from app.cli.client import choose_key, connect
from tests.deployment import sqlite_only


@pytest.mark.parametrize("setting", ["", "from-the-setting"])
def test_the_admin_key_is_chosen_only_for_this_machine(monkeypatch, tmp_path, setting):
    (tmp_path / "admin.key").write_text("from-the-file\n")
    monkeypatch.setenv("SCORECAST_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("SCORECAST_ADMIN_KEY", setting)

    for host in ("localhost", "127.0.0.1", "::1"):
        assert choose_key(host, None) == (setting or "from-the-file")
        assert choose_key(host, "given") == "given"
    for host in ("school.example", "localhost.example", "127.0.0.1.example", "192.0.2.1"):
        assert choose_key(host, None) == ""


@pytest.mark.parametrize(
    "url", ["localhost:8000", "http://", "http://localhost:99999", "http://localhost:x"]
)
def test_a_mistyped_url_is_refused_before_any_call(url):
    with pytest.raises(typer.BadParameter), connect(url, "key"):
        pass


@pytest.fixture
def closed_port():
    """The address of a port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@sqlite_only
def test_without_a_server_it_says_how_to_start_one(shell, closed_port):
    output, errors = shell.run("models", "--url", closed_port, exits=3)

    assert output == ""
    assert closed_port in errors and "scorecast serve" in errors


@sqlite_only
def test_a_local_call_goes_round_any_proxy(shell, closed_port):
    proxy = {"http_proxy": closed_port, "no_proxy": "", "NO_PROXY": ""}

    assert "items" in shell.json("models", variables=proxy)


@sqlite_only
def test_a_missing_or_weak_key_has_its_own_exit_code(api, shell):
    elsewhere = {"SCORECAST_DATA_DIR": str(shell.folder)}
    weak = {"SCORECAST_KEY": api.with_role("predict").key}

    assert "SCORECAST_KEY" in shell.run("models", variables=elsewhere, exits=4)[1]
    assert "train" in shell.run("promote", "any", 1, variables=weak, exits=4)[1]


def test_help_needs_no_heavy_library():
    script = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"httpx", "pydantic", "numpy", "sqlalchemy", "fastapi"} & set(loaded)
