import app.server.application  # noqa: F401  It imports every table.
from app.infra.database.records import Record
from app.services.erasure.planning import STORES

TABLES = [mapper.class_ for mapper in Record.registry.mappers]


def test_every_table_says_whether_it_holds_personal_data():
    assert {table.__tablename__ for table in TABLES} == Record.metadata.tables.keys()
    assert [t.__tablename__ for t in TABLES if "holds_personal_data" not in vars(t)] == []


def test_each_table_that_holds_any_belongs_to_one_store():
    stored = [record.__tablename__ for store in STORES for record in store.records]

    assert sorted(stored) == sorted(t.__tablename__ for t in TABLES if t.holds_personal_data)
