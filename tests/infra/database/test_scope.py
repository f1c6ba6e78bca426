from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import aliased

import app.server.application  # noqa: F401  It imports every table.
from app.infra.database.blobs import BlobRecord
from app.infra.database.connection import Database
from app.infra.database.records import Record
from app.infra.database.scope import Scope, WorkspaceRecord, current_scope, every_workspace, within
from app.infra.settings import Settings
from app.services.datasets.records import DatasetRecord as Dataset

ANN = Scope("north", "ann", is_own_only=True)
ALIAS = aliased(Dataset)
HAS_BOB = Dataset.id == "north/bob"


@pytest.fixture
def database(tmp_path):
    database = Database(Settings(data_dir=tmp_path))
    Record.metadata.create_all(database.engine)
    for workspace, owner in (("north", "ann"), ("north", "bob"), ("south", "ann")):
        with within(Scope(workspace, owner)), database.write() as db:
            empty = {"row_count": 0, "columns": [], "notices": [], "part_starts": []}
            db.add(Dataset(id=f"{workspace}/{owner}", name="", key_id="", **empty))
    yield database
    database.close()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (sa.select(Dataset.id), ["north/ann"]),
        (sa.select(ALIAS.id), ["north/ann"]),
        (sa.select(Dataset.id).join(ALIAS, ALIAS.id != Dataset.id), []),
        (sa.select(sa.func.count()).select_from(Dataset), [1]),
        (sa.select(sa.func.count()).where(Dataset.row_count == 0), [1]),
        (sa.select(sa.func.count()).select_from(sa.select(Dataset).subquery()), [1]),
        (sa.select(sa.select(Dataset.id).where(HAS_BOB).exists()), [False]),
        (sa.select(sa.exists().where(HAS_BOB)), [False]),
        (sa.union(sa.select(Dataset.id), sa.select(ALIAS.id)), ["north/ann"]),
        (sa.update(Dataset).values(name="x").returning(Dataset.id), ["north/ann"]),
        (sa.delete(Dataset).returning(Dataset.id), ["north/ann"]),
    ],
    ids=range(11),
)
def test_a_query_of_any_shape_reaches_only_its_scope(database, query, expected):
    with within(ANN), database.write() as db:
        assert db.scalars(query).all() == expected


def test_each_scope_gets_its_own_answer_from_one_cached_statement(database):
    def ids(scope):
        with within(scope), database.read() as db:
            return sorted(db.scalars(sa.select(Dataset.id))), bool(db.get(Dataset, "north/bob"))

    assert ids(ANN) == (["north/ann"], False)
    assert ids(Scope("south", "ann", is_own_only=True)) == (["south/ann"], False)
    assert ids(Scope("north", "ann")) == (["north/ann", "north/bob"], True)
    with every_workspace():
        assert len(ids(current_scope.get())[0]) == 3


def test_a_thread_without_a_scope_reaches_nothing(database):
    with ThreadPoolExecutor() as pool, pytest.raises(sa.exc.StatementError, match="any scope"):
        pool.submit(database.fetch, lambda db: db.scalars(sa.select(Dataset)).all()).result()


def test_a_table_is_in_a_workspace_or_is_reached_only_through_one_that_is():
    records = [mapper.class_ for mapper in Record.registry.mappers]

    unscoped = {r.__tablename__ for r in records if not issubclass(r, WorkspaceRecord | BlobRecord)}

    servers_own = {"change_counter", "idempotency_keys", "keys", "workers"}
    assert unscoped == servers_own | {"webhook_deliveries"}
