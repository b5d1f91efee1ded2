"""Each entry names its format, and a known ratio may have an interval."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("entries", sa.Column("format", sa.SmallInteger, nullable=False, server_default="1"))
    op.add_column("estimates", sa.Column("intervals", sa.LargeBinary))
