"""The inbox, mail addresses, webhooks, and the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "notices",
        sa.Column("id", RowId, primary_key=True),
        sa.Column("time", sa.Text, nullable=False, index=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("scenario_id", sa.Integer, sa.ForeignKey("scenarios.id")),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("once", sa.Text, index=True),
        sa.Column("dispatched", sa.Boolean, nullable=False, index=True),
    )
    op.create_index("ix_notices_scenario_id_time", "notices", ["scenario_id", "time"])
    op.create_table(
        "inbox",
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), primary_key=True),
        sa.Column("notice_id", RowId, sa.ForeignKey("notices.id"), primary_key=True, index=True),
        sa.Column("read", sa.Boolean, nullable=False),
        sa.Column("dispatched", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_inbox_dispatched_user_id", "inbox", ["dispatched", "user_id"])
    op.create_table(
        "mailboxes",
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), primary_key=True, autoincrement=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("frequency", sa.Text, nullable=False),
        sa.Column("last_mailed", sa.Text, nullable=False),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("topics", sa.Text, nullable=False),
        sa.Column("created", sa.Text, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("id", RowId, primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("created", sa.Text, nullable=False),
        sa.Column("webhook_id", sa.Integer, sa.ForeignKey("webhooks.id"), index=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id")),
        sa.Column("address", sa.Text),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("link_id", sa.Integer, sa.ForeignKey("credentials.id", ondelete="CASCADE"), index=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due", sa.Text, nullable=False),
        sa.Column("fault", sa.Text, nullable=False),
    )
    op.create_index("ix_outbox_state_due", "outbox", ["state", "due"])
