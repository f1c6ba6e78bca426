"""Put everything in the workspace `default`, and make each key the owner of what it made.

Versions also learn which of their labels are personal. That is judged from their datasets'
profiles, which count rows where training counts people.
"""

from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

IN_A_WORKSPACE = (
    *("keys", "datasets", "jobs", "events", "batches", "webhooks", "connections"),
    *("models", "versions", "aliases", "lineage"),
)
VERSION = ["workspace", "model", "number"]
MIN_PEOPLE, MANY, FULL_MARK = 5, 8, 100


def upgrade() -> None:
    # The new columns are filled first, since SQLite rebuilds a table to make one NOT NULL.
    for table in IN_A_WORKSPACE:
        _add(table, "workspace", "'default'")
    _add("keys", "owner", "id")
    _add("datasets", "owner", "key_id")
    _add("jobs", "owner", "key_id")
    _add("jobs", "queue", "'jobs'")
    op.add_column("idempotency_keys", sa.Column("salt", sa.Text()))
    op.add_column("aliases", sa.Column("erased_version", sa.Integer()))
    op.add_column("versions", sa.Column("rows_owner", sa.Text()))
    op.add_column("versions", sa.Column("names_people", sa.Boolean()))
    _describe_versions()
    _change_constraints()
    _partition_waiting_jobs()
    op.create_table(
        "erased_people",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("exact_digest", sa.Text(), nullable=True),
        sa.Column("key_check", sa.Text(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_erased_people_job_id")),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_erased_people")),
    )


def _add(table: str, column: str, value: str) -> None:
    op.add_column(table, sa.Column(column, sa.Text()))
    op.execute(f"UPDATE {table} SET {column} = {value}")


def _change_constraints() -> None:
    for table in ("aliases", "lineage", "versions"):
        with op.batch_alter_table(table) as batch:
            batch.drop_constraint(f"fk_{table}_model", type_="foreignkey")
    for table in IN_A_WORKSPACE:
        # A rebuilt table would otherwise use the numbers of deleted events again.
        options = {"sqlite_autoincrement": table == "events"}
        with op.batch_alter_table(table, table_kwargs=options) as batch:
            batch.alter_column("workspace", nullable=False)
            if table in ("keys", "datasets", "jobs"):
                batch.alter_column("owner", nullable=False)
            if table in ("datasets", "jobs"):
                batch.create_index(f"ix_{table}_owner", ["owner"])
            if table == "jobs":
                batch.alter_column("queue", nullable=False)
            if table in ("models", "aliases"):
                batch.drop_constraint(f"pk_{table}", type_="primary")
                names = ["name"] if table == "models" else ["model", "name"]
                batch.create_primary_key(f"pk_{table}", ["workspace", *names])
            if table == "versions":
                batch.alter_column("names_people", nullable=False)
                batch.drop_constraint("uq_versions_model", type_="unique")
                batch.create_unique_constraint("uq_versions_workspace", VERSION)
                batch.create_foreign_key(
                    "fk_versions_workspace", "models", ["workspace", "model"], ["workspace", "name"]
                )
            if table in ("aliases", "lineage"):
                batch.create_foreign_key(
                    f"fk_{table}_workspace",
                    "versions",
                    ["workspace", "model", "version"],
                    VERSION,
                    ondelete="CASCADE" if table == "lineage" else None,
                )


def _partition_waiting_jobs() -> None:
    """DBOS takes no entry without a partition from a queue that has partitions."""
    schema = None if op.get_bind().dialect.name == "sqlite" else "dbos"
    if sa.inspect(op.get_bind()).has_table("workflow_status", schema):
        entries = f"{schema}.workflow_status" if schema else "workflow_status"
        op.execute(
            f"UPDATE {entries} SET queue_partition_key = "
            "(SELECT 'default/' || owner FROM jobs WHERE id = workflow_uuid) "
            "WHERE queue_name = 'jobs'"
        )


def _describe_versions() -> None:
    db = op.get_bind()
    datasets = sa.table(
        "datasets", *map(sa.column, ("id", "owner", "row_count")), sa.column("columns", sa.JSON)
    )
    versions = sa.table(
        "versions",
        *map(sa.column, ("id", "rows_owner")),
        sa.column("names_people", sa.Boolean),
        *(sa.column(name, sa.JSON) for name in ("request", "report")),
    )
    for id in db.scalars(sa.select(versions.c.id)).all():
        version = db.execute(sa.select(versions).where(versions.c.id == id)).one()
        named = version.request["dataset"]
        ids = [named] if isinstance(named, str) else named
        tables = db.execute(sa.select(datasets).where(datasets.c.id.in_(ids))).all()
        profiles = _Profiles(tables, version.request.get("columns", {}))
        owners = {table.owner for table in tables}
        describe = _of_forecast if version.report["task"] == "forecast" else _of_predictor
        report = version.report | describe(version.report, profiles)
        db.execute(
            sa.update(versions)
            .where(versions.c.id == id)
            .values(
                report=report,
                names_people=report["names_people"],
                rows_owner=owners.pop() if len(owners) == 1 else None,
            )
        )


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


class _Profiles:
    def __init__(self, tables: Any, renames: dict[str, str]) -> None:
        self._columns = [(table, column) for table in tables for column in table.columns]
        self._renames = {_key(old): _key(new) for old, new in renames.items()}

    def of(self, name: str | None) -> list[dict[str, Any]]:
        """The column in each dataset that has it, with the dataset's `rows`."""
        return [
            column | {"rows": table.row_count}
            for table, column in self._columns
            if self._renames.get(_key(column["name"]), _key(column["name"])) == _key(name or "")
        ]

    def are_ids(self, name: str | None) -> bool:
        return any(column["type"] in ("id", "text") for column in self.of(name))

    def personal(self, name: str, labels: list[str], rows_a_person: float) -> list[str]:
        counts: Counter[str] = Counter()
        for column in self.of(name):
            if column.get("ordered") or column["type"] == "number":
                return []
            for level in column.get("levels") or []:
                counts[_key(level["value"])] += level["count"]
        return [label for label in labels if counts[_key(label)] < MIN_PEOPLE * rows_a_person]


def _of_forecast(report: dict[str, Any], profiles: _Profiles) -> dict[str, Any]:
    could_be_marks = all(
        (column.get("min") or 0) >= 0 and (column.get("max") or 0) <= FULL_MARK
        for column in profiles.of(report["target"])
    )
    are_many = report["series_count"] >= MANY
    return {
        "names_people": profiles.are_ids(report["series_column"]) or (are_many and could_be_marks)
    }


def _of_predictor(report: dict[str, Any], profiles: _Profiles) -> dict[str, Any]:
    together = report["validation"].get("keep_together") or []
    units = [column for name in together for column in profiles.of(name)]
    rows_a_person = min((each["rows"] / max(each["distinct"], 1) for each in units), default=1)
    labels = {each["name"]: list(each["levels"]) for each in report["features"]}
    for each in report["subgroups"]:
        if each["group"] and each["group"] not in labels.setdefault(each["column"], []):
            labels[each["column"]].append(each["group"])
    found = {name: profiles.personal(name, labels[name], rows_a_person) for name in labels}
    classes = report["classes"] if report["classes"] and report["pass_mark"] is None else []
    rare = profiles.personal(report["target"], classes, rows_a_person)
    are_ids = bool(classes) and profiles.are_ids(report["target"])
    return {
        "personal_values": {name: personal for name, personal in found.items() if personal},
        "names_people": are_ids or len(rare) >= max(MANY, len(classes) / 2),
    }
