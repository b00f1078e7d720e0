"""Costs, escalations, spot checks and loops."""

import json

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    # What earlier requests cost is not known, so their columns stay null and the sums count none of them as priced.
    for name in ("cost_usd", "added_cost_usd", "strong_alone_usd"):
        op.add_column("quorum_records", sa.Column(name, sa.Double))
    for name in ("answered_by", "escalation_cause", "spot_result", "loop"):
        op.add_column("quorum_records", sa.Column(name, sa.String))
    _note_loops()
    for name in ("escalation_cause", "loop"):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"quorum_records_by_{name}", "quorum_records", [name, "id"], sqlite_where=is_set, postgresql_where=is_set
        )
    for name in (
        *("priced", "unpriced_afterwards", "cost_usd", "added_cost_usd"),
        *("compared", "compared_cost_usd", "strong_alone_usd", "could_be_sent_on", "sent_on"),
        *("confirmed", "overruled", "undecided"),
    ):
        op.add_column("quorum_totals", sa.Column(name, sa.Double, nullable=False, server_default="0"))


def _note_loops() -> None:
    """Earlier records have their loop only in the detail. A turn that passed has none, so its detail is not read."""
    connection, after = op.get_bind(), ""
    page = sa.text(
        "SELECT r.id, d.detail FROM quorum_records r JOIN quorum_details d ON d.id = r.id WHERE r.id > :after "
        "AND (r.reason = 'loop' OR (r.run IS NOT NULL AND r.verdict NOT IN ('pass', 'open'))) ORDER BY r.id LIMIT 200"
    )
    update = sa.text("UPDATE quorum_records SET loop = :kind WHERE id = :id")
    while rows := connection.execute(page, {"after": after}).all():
        for after, detail in rows:
            checks = json.loads(bytes(detail)).get("reliability", {}).get("checks", {})
            if kind := checks.get("loop", {}).get("kind"):
                connection.execute(update, {"kind": kind, "id": after})
