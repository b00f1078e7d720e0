"""Costs, escalations and spot checks."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    # What earlier requests cost is not known, so their columns stay null and the sums count none of them as priced.
    for name in ("cost_usd", "added_cost_usd", "strong_alone_usd"):
        op.add_column("quorum_records", sa.Column(name, sa.Double))
    for name in ("answered_by", "escalation_cause", "spot_result"):
        op.add_column("quorum_records", sa.Column(name, sa.String))
    is_set = sa.text("escalation_cause IS NOT NULL")
    op.create_index(
        "quorum_records_by_escalation_cause",
        "quorum_records",
        ["escalation_cause", "id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    for name in (
        *("priced", "unpriced_afterwards", "cost_usd", "added_cost_usd"),
        *("compared", "compared_cost_usd", "strong_alone_usd", "could_be_sent_on", "sent_on"),
        *("confirmed", "overruled", "undecided"),
    ):
        op.add_column("quorum_totals", sa.Column(name, sa.Double, nullable=False, server_default="0"))
