"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    sorted_id = sa.String().with_variant(sa.String(collation="C"), "postgresql")
    names = ("agent", "model", "verdict", "reason", "policy", "mode", "cache")
    op.create_table(
        "quorum_records",
        sa.Column("id", sorted_id, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in names),
        sa.Column("client", sa.String),
        sa.Column("run", sa.String),
        sa.Column("score", sa.Double),
        sa.Column("scorer_version", sa.String, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger, nullable=False),
        sa.Column("completion_tokens", sa.BigInteger, nullable=False),
        sa.Column("duration_ms", sa.Double, nullable=False),
        sa.Column("correct", sa.Boolean),
        sa.Column("size", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    filters = (*names[:5], "score", "correct")
    for first in filters[:3]:
        op.create_index(
            f"quorum_records_by_{first}", "quorum_records", [first, "id", *(name for name in filters if name != first)]
        )
    for name in ("run", "correct"):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"quorum_records_by_{name}", "quorum_records", [name, "id"], sqlite_where=is_set, postgresql_where=is_set
        )
    op.create_table(
        "quorum_details",
        sa.Column("id", sorted_id, primary_key=True),
        sa.Column("preview", sa.String),
        sa.Column("detail", sa.LargeBinary, nullable=False),
    )
    sums = ("pass", "flag", "abstain", "block", "unverified", "scored", "score_sum", "score_squares", "calls")
    op.create_table(
        "quorum_totals",
        sa.Column("time", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("agent", sa.String, primary_key=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in (*sums, "prompt_tokens", "completion_tokens")),
        sa.Column("duration_ms", sa.Double, nullable=False),
    )
    op.create_table(
        "quorum_regressions",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("agent", sa.String, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("baseline", sa.Double, nullable=False),
    )
