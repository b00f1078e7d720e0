"""What the client got, failed requests, probings, cache sources, and tables of contract results.

Only the schema changes here, so the tables are locked briefly. `upgrading` converts the records afterwards.
"""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "4", "3"

_ID = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("quorum_records", sa.Column("delivered", sa.String))
    op.add_column("quorum_records", sa.Column("status", sa.Integer))
    op.add_column("quorum_records", sa.Column("probed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("quorum_records", sa.Column("source", _ID))
    op.add_column("quorum_totals", sa.Column("failed", sa.Double, nullable=False, server_default="0"))
    for name, columns, condition in (
        ("by_source", ["source", "id"], sa.text("source IS NOT NULL")),
        ("by_spot_result", ["spot_result", "id"], sa.text("spot_result IS NOT NULL")),
        ("to_upgrade", ["id"], sa.text("delivered IS NULL")),
    ):
        op.create_index(
            f"quorum_records_{name}", "quorum_records", columns, sqlite_where=condition, postgresql_where=condition
        )
    tables = {
        "quorum_contract_checks": (
            sa.Column("state", sa.String, nullable=False),
            sa.Column("tool_calls", sa.Integer, nullable=False),
            sa.Column("unread_output", sa.Boolean, nullable=False),
        ),
        "quorum_commitments": (
            sa.Column("commitment", sa.String, primary_key=True),
            sa.Column("status", sa.String, primary_key=True),
        ),
        "quorum_unread_calls": (
            sa.Column("tool", sa.String, primary_key=True),
            sa.Column("calls", sa.Integer, nullable=False),
        ),
    }
    # An older replica deletes records without knowing these tables, so the database has to remove their rows.
    # SQLite follows a foreign key only on a connection that asks for it, so it gets a trigger too.
    for name, own in tables.items():
        record = sa.ForeignKey("quorum_records.id", ondelete="CASCADE")
        op.create_table(name, sa.Column("id", _ID, record, primary_key=True), *own, sqlite_with_rowid=False)
    if op.get_bind().dialect.name == "sqlite":
        removals = "".join(f"DELETE FROM {name} WHERE id = old.id; " for name in tables)
        op.execute(f"CREATE TRIGGER quorum_on_removal AFTER DELETE ON quorum_records BEGIN {removals}END")
    op.create_index("quorum_commitments_by_name", "quorum_commitments", ["commitment", "status", "id"])
