"""Indexes for the trail's filters."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for column in ("datum", "analyst", "event"):
        op.create_index(f"ix_entries_scenario_id_{column}_seq", "entries", ["scenario_id", column, "seq"])
    changes = sa.text("change IS NOT NULL")
    op.create_index(
        "ix_entries_changes", "entries", ["scenario_id", "seq"], sqlite_where=changes, postgresql_where=changes
    )
