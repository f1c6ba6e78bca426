import socket
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import app.server.application  # noqa: F401  (registers every record)
from app.infra.database.connection import Database
from app.infra.database.records import Record
from app.infra.database.schema import migrate
from app.infra.errors import ConflictError
from app.infra.settings import Settings
from app.services.access.callers import digest_of, find_caller
from app.services.keys.first_key import ensure_admin_key
from tests.deployment import ok, problem, sqlite_only, unique


def test_the_migrations_build_the_schema_that_the_records_describe(api):
    def ours(name, kind, parents):
        return kind != "table" or name in Record.metadata.tables

    with api.deployment.database().read() as db:
        context = MigrationContext.configure(db.connection(), opts={"include_name": ours})
        assert compare_metadata(context, Record.metadata) == []


def test_a_database_newer_than_the_program_is_refused(deployment):
    database = deployment.database()
    database.execute(sa.text("CREATE TABLE alembic_version (version_num text)"))
    database.execute(sa.text("INSERT INTO alembic_version VALUES ('9999')"))

    server = deployment.start("serve")

    assert server.wait(60) == 1
    assert "newer Scorecast" in server.log.read_text()
    assert "Traceback" not in server.log.read_text()


@sqlite_only
def test_a_bad_setting_is_named(deployment):
    server = deployment.start("serve", max_rows="many")

    assert server.wait(60) == 1
    assert server.log.read_text().startswith("Error: SCORECAST_MAX_ROWS")


@sqlite_only
def test_a_misspelt_setting_stops_the_start_before_anything_is_made(deployment):
    server = deployment.start("serve", databse_url="postgresql://ann:hush@127.0.0.1:1/x")

    assert server.wait(60) == 1
    [line] = server.log.read_text().splitlines()
    assert "Did you mean SCORECAST_DATABASE_URL?" in line and "hush" not in line
    assert not (deployment.folder / "data").exists()


def test_the_admin_key_file_is_never_overwritten(tmp_path):
    def start(name):
        settings = Settings(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path / name}")
        with closing(Database(settings)) as database:
            Record.metadata.create_all(database.engine)
            with database.write() as db:
                ensure_admin_key(db, settings)
                key = settings.admin_key_file.read_text()
                return key, find_caller(db, digest_of(key.strip().encode())).role

    assert start("first.db") == start("second.db")
    (tmp_path / "admin.key").write_text("password")
    with pytest.raises(ConflictError, match="move that file"):
        start("third.db")


@pytest.mark.parametrize(
    ("preparation", "advice"),
    [
        (["CREATE DATABASE {0} ENCODING 'SQL_ASCII' TEMPLATE template0 OWNER {0}"], "needs UTF8"),
        (["CREATE DATABASE {0}"], "OWNER TO"),
        (["CREATE DATABASE {0}", "GRANT ALL ON SCHEMA public TO {0}"], "OWNER TO"),
    ],
)
def test_a_postgres_that_cant_be_used_is_named_in_one_line(postgres, preparation, advice):
    name = unique("db").replace("-", "_")
    for statement in ["CREATE ROLE {0} LOGIN", *preparation]:
        place = name if statement.startswith("GRANT") else "postgres"
        with psycopg.connect(postgres.url(place), autocommit=True) as connection:
            connection.execute(statement.format(name))
    url = postgres.url(name).replace("postgres@", f"{name}@")

    with (
        closing(Database(Settings(database_url=url))) as database,
        pytest.raises(ConflictError, match=advice) as raised,
    ):
        migrate(database)
    assert "\n" not in raised.value.detail


def test_on_windows_the_service_points_to_docker_and_the_client_loads():
    """Simulated: Unix's own modules are made unimportable."""
    script = (
        "import sys; sys.modules.update(fcntl=None, resource=None);"
        "import app.cli.main, app.infra.settings; sys.platform = 'win32';"
        "sys.argv[1:] = ['serve']; app.cli.main.main()"
    )

    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    [line] = finished.stderr.splitlines()
    assert (finished.returncode, "Docker or WSL" in line) == (1, True)


def test_a_child_runs_where_the_system_refuses_a_memory_cap():
    """Simulated: macOS answers so to any RLIMIT_DATA."""
    script = """
import os, resource
from app.infra import child_process

def refuse(kind, limits):
    if kind == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")

resource.setrlimit = refuse
child_process._confine(100)
os._exit(7)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 7


@sqlite_only
def test_a_port_in_use_is_a_failure(deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = deployment.start("serve", "--port", taken.getsockname()[1])
        assert server.wait(60) == 1
    assert "address already in use" in server.log.read_text()


@sqlite_only
def test_changing_the_admin_key_setting_retires_the_old_key(deployment):
    old = deployment.serve(
        "--no-worker", admin_key="the first secret", cors_origins="https://a.test"
    )
    allowed = old.get("/healthz", headers={"Origin": "https://a.test"})
    refused = old.get("/healthz", headers={"Origin": "https://b.test"})
    assert allowed.headers["access-control-allow-origin"] == "https://a.test"
    assert "access-control-allow-origin" not in refused.headers

    new = deployment.serve("--no-worker", admin_key="the second secret")

    ok(new.get("/v1/keys"))
    problem(old.get("/v1/keys"), 401, "invalid_key")
    assert not (deployment.folder / "data" / "admin.key").exists()


def test_the_api_process_loads_no_heavy_library():
    check = (
        "import sys, app.server.processes;"
        "print({'scipy', 'sklearn', 'matplotlib', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
