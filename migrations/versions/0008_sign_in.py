"""Single sign-on, and a second factor for password accounts."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("users", sa.Column("sso_issuer", sa.Text))
    op.add_column("users", sa.Column("sso_subject", sa.Text))
    op.create_index("ix_users_sso_issuer_sso_subject", "users", ["sso_issuer", "sso_subject"], unique=True)
    op.create_table(
        "second_factors",
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("last_step", sa.Integer, nullable=False),
    )
    op.create_table(
        "recovery_codes",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), nullable=False, index=True),
        sa.Column("used", sa.Text),
    )
    op.create_table("sign_in_policy", sa.Column("second_factor", sa.Text, primary_key=True))
