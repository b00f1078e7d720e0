"""A sum for the verdict `open`."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "2", "1"


def upgrade() -> None:
    # The default fills the existing rows, and those that older replicas write during a rolling upgrade.
    op.add_column("quorum_totals", sa.Column("open", sa.Double, nullable=False, server_default="0"))
