import socket
import subprocess
import sys

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import app.server.application  # noqa: F401  (registers every record)
from app.infra.database.records import Record
from tests.deployment import ok, problem, sqlite_only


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
