"""Put everything in the workspace `default`, and make each key the owner of what it made.

Versions also learn which of their labels are personal. That is judged from their datasets'
profiles by the service's own rule, since a stored version must be as discreet as a new one.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from alembic import op

from app.tables.columns import Column
from app.tables.keys import match_key

# It loads polars, which a start with nothing to migrate has no use for.
if TYPE_CHECKING:
    from app.predictors.personal_values import Labels

revision = "0003"
down_revision = "0002"

IN_A_WORKSPACE = (
    *("keys", "datasets", "jobs", "events", "batches", "webhooks", "connections"),
    *("models", "versions", "aliases", "lineage"),
)
VERSION = ["workspace", "model", "number"]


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
        sa.Column("rough_digest", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("is_cased", sa.Boolean(), nullable=False),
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


class _Profiles:
    """A version's datasets, as one table."""

    def __init__(self, tables: Any, renames: dict[str, str]) -> None:
        renamed = {match_key(old): new for old, new in renames.items()}
        self._columns: dict[str, list[Column]] = defaultdict(list)
        for column in (Column.model_validate(each) for table in tables for each in table.columns):
            self._columns[match_key(renamed.get(match_key(column.name), column.name))].append(
                column
            )
        ids = [own for own in self._columns.values() if own[0].type == "id"]
        people = max((sum(column.distinct for column in own) for own in ids), default=0)
        self._people_a_row = people / max(sum(table.row_count for table in tables), 1)

    def of(self, name: str) -> list[Column]:
        """Where a recipe found the column under another header, nothing is known of it."""
        unknown = Column(name=name, type="category", missing=0, distinct=0)
        return self._columns.get(match_key(name), [unknown])

    def labels(self, name: str) -> "Labels":
        from app.predictors.personal_values import Labels

        counts: dict[str, float] = defaultdict(float)
        for level in (level for column in self.of(name) for level in column.levels or []):
            counts[match_key(level.value)] += level.count * (self._people_a_row or 1)
        return Labels(self.of(name)[0], counts, counts_people=self._people_a_row > 0)


def _of_forecast(report: dict[str, Any], profiles: _Profiles) -> dict[str, Any]:
    from app.predictors.personal_values import series_name_people

    if not report["series_column"]:
        return {"names_people": False}
    ends = [
        end or 0 for column in profiles.of(report["target"]) for end in (column.min, column.max)
    ]
    column, ids = profiles.of(report["series_column"])[0], [str(s["id"]) for s in report["series"]]
    return {"names_people": series_name_people(column, ids, min(ends), max(ends))}


def _of_predictor(report: dict[str, Any], profiles: _Profiles) -> dict[str, Any]:
    personal: dict[str, list[str]] = defaultdict(list)
    for feature in report["features"]:
        personal[feature["name"]] += profiles.labels(feature["name"]).personal(feature["levels"])
    for each in report["subgroups"]:
        name, group = each["column"], each["group"] or ""
        # A number column's profile has no counts, and its bands were cut at someone's own value.
        is_exact = profiles.of(name)[0].type == "number" and (each["suppressed"] or "." in group)
        if group and (is_exact or profiles.labels(name).personal([group])):
            personal[name].append(group)
    target = profiles.labels(report["target"])
    has_labels = (
        report["classes"] and report["pass_mark"] is None and target.column.type != "number"
    )
    return {
        "personal_values": {name: sorted({*found}) for name, found in personal.items() if found},
        "names_people": bool(has_labels) and target.name_people(report["classes"]),
    }
