"""Sightings of numbers, and the analysts' queues."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "sightings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scenario_id", sa.Integer(), nullable=False),
        sa.Column("what", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("size", sa.Integer(), nullable=True),
        sa.Column("time", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["scenario_id"], ["scenarios.id"], name=op.f("fk_sightings_scenario_id")),
        sa.PrimaryKeyConstraint("name", "scenario_id", "what", name=op.f("pk_sightings")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "turns",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("scenario_id", sa.Integer(), nullable=False),
        sa.Column("datum", sa.Integer(), nullable=False),
        sa.Column("repeatable", sa.Boolean(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.Column("streak", sa.Integer(), nullable=False),
        sa.Column("owed", sa.Integer(), nullable=False),
        sa.Column("extra", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["scenario_id"], ["scenarios.id"], name=op.f("fk_turns_scenario_id")),
        sa.PrimaryKeyConstraint("name", "turn", name=op.f("pk_turns")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "skips",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scenario_id", sa.Integer(), nullable=False),
        sa.Column("datum", sa.Integer(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["scenario_id"], ["scenarios.id"], name=op.f("fk_skips_scenario_id")),
        sa.PrimaryKeyConstraint("name", "scenario_id", "datum", name=op.f("pk_skips")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "assignments",
        sa.Column("scenario_id", sa.Integer(), nullable=False),
        sa.Column("datum", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("sittings", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["scenario_id"], ["scenarios.id"], name=op.f("fk_assignments_scenario_id")),
        sa.PrimaryKeyConstraint("scenario_id", "datum", "name", name=op.f("pk_assignments")),
        sqlite_with_rowid=False,
    )
