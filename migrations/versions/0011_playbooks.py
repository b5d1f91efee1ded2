"""Playbooks, and the list of each one's cases."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "playbooks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("latest", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_playbooks")),
        sa.UniqueConstraint("key", name=op.f("uq_playbooks_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "playbook_versions",
        sa.Column("playbook_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("setup", sa.Text(), nullable=False),
        sa.Column("learned_from", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["playbook_id"], ["playbooks.id"], name=op.f("fk_playbook_versions_playbook_id")),
        sa.PrimaryKeyConstraint("playbook_id", "version", name=op.f("pk_playbook_versions")),
    )
    op.add_column("scenarios", sa.Column("playbook", sa.Text()))
    op.add_column("scenarios", sa.Column("routine", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(op.f("ix_scenarios_playbook_status"), "scenarios", ["playbook", "status"])
    op.create_index(op.f("ix_scenarios_routine_status"), "scenarios", ["routine", "status"])
