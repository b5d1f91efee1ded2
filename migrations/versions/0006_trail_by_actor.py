"""An index for finding entries by who made them."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_index("ix_entries_scenario_id_actor_seq", "entries", ["scenario_id", "actor", "seq"])
