import pytest
import sqlalchemy as sa

from app.infra.database.connection import Database
from app.infra.database.schema import migrate
from app.infra.errors import InvalidInputError, StorageFullError, UnavailableError
from app.infra.settings import Settings
from tests.deployment import sqlite_only
from tests.postgres import free_port


def test_an_unreachable_database_is_named_without_its_password():
    place = f"127.0.0.1:{free_port()}/marks"
    database = Database(Settings(database_url=f"postgresql://ann:hush@{place}?password=hush"))

    with pytest.raises(UnavailableError) as raised:
        migrate(database)

    assert place in raised.value.detail
    assert "refused" in raised.value.detail
    assert "hush" not in raised.value.detail


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "scorecast.db").write_text("name,mark\n" * 100)

    with pytest.raises(UnavailableError, match=r"scorecast\.db: file is not a database"):
        migrate(Database(Settings(data_dir=tmp_path)))


@pytest.mark.parametrize(
    "url",
    ["postgresql://ann:hush/x", "postgresql://ann:a@hush@127.0.0.1/x", "sqlite://hush", "hush"],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidInputError) as raised:
        Database(Settings(database_url=url))

    assert "hush" not in raised.value.detail


def test_a_statement_that_can_never_work_is_not_taken_for_an_outage(deployment):
    """A worker waits out an outage, however long it lasts."""
    database = deployment.database()
    too_wide = ", ".join(["1"] * 2001)

    with pytest.raises(sa.exc.OperationalError):
        database.execute(sa.text(f"SELECT {too_wide}"))


@sqlite_only
def test_a_write_that_does_not_fit_stores_nothing(deployment):
    database = deployment.database()
    database.execute(sa.text("CREATE TABLE blobs (data blob)"))

    with pytest.raises(StorageFullError), database.write() as db:
        db.execute(sa.text("PRAGMA max_page_count = 20"))
        db.execute(sa.text("INSERT INTO blobs VALUES (zeroblob(10))"))
        db.execute(sa.text("INSERT INTO blobs VALUES (zeroblob(1000000))"))

    with database.write() as db:
        assert db.scalar(sa.text("SELECT count(*) FROM blobs")) == 0
